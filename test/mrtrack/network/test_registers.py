import pytest
import torch

from mrtrack_ros.network.registers import Extractor, Retriever, scan_segments


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def scan_one_order(ssm, order, u):
    """The SSM of one order over (T, D) tokens, a token at a time."""
    step, write, read = (part[0, order] for part in ssm(u[None, None]))
    h, rate, outputs = 0, ssm.rate[order, 0], []
    for t in range(len(u)):
        h = (step[t] * rate).exp() * h + write[t, :, None] * step[t] * u[t]
        outputs.append(read[t] @ h + ssm.skip[order, 0] * u[t])
    return torch.stack(outputs)


def rescan(retriever, tokens, frames, side):
    """The paper's retriever: all stored tokens are scanned again, before their segments."""
    scanned, gate = retriever._enter(tokens)
    bank, total = retriever.bank_norm(torch.cat(frames)), torch.zeros_like(scanned)
    for order, segments in enumerate(scan_segments(side, bank.shape[1])):
        parts = [part for j, s in enumerate(segments) for part in (bank[:, j], scanned[0, s])]
        outputs = scan_one_order(retriever.ssm, order, torch.cat(parts))
        for s, output in zip(segments, outputs.split([len(p) for p in parts])[1::2], strict=True):
            total[0, s] += output
    return retriever._leave(tokens, total, gate)


def test_orders_are_rows_columns_and_both_reversed():
    orders = [[part.tolist() for part in order] for order in scan_segments(3, 2)]
    assert orders[0] == [[0, 1, 2, 3], [4, 5, 6, 7, 8]]
    assert orders[1] == [[0, 3, 6, 1], [4, 7, 2, 5, 8]]
    assert orders[2] == [[8, 7, 6, 5], [4, 3, 2, 1, 0]]
    assert orders[3] == [[8, 5, 2, 7], [4, 1, 6, 3, 0]]


def test_each_register_is_scanned_after_its_segment():
    extractor, tokens = Extractor(4, 8, 3, 3), torch.randn(1, 16, 8)
    scanned, gate = extractor._enter(tokens)
    total, registers = torch.zeros_like(scanned), torch.zeros(1, 3, 16)
    for order, segments in enumerate(scan_segments(4, 3)):
        parts = [
            p for j, s in enumerate(segments) for p in (scanned[0, s], extractor.register[:, j])
        ]
        outputs = scan_one_order(extractor.ssm, order, torch.cat(parts)).split(
            [len(p) for p in parts]
        )
        for j, segment in enumerate(segments):
            total[0, segment] += outputs[2 * j]
            registers[:, j] += outputs[2 * j + 1]
    torch.testing.assert_close(
        extractor(tokens), (extractor._leave(tokens, total, gate), registers)
    )


@pytest.mark.parametrize(
    ("length", "count", "k"), [(300, 3000, 3), (1, 20, 3), (7, 2000, 3), (None, 500, 3), (5, 9, 32)]
)
def test_the_folded_bank_equals_a_full_rescan(length, count, k):
    retriever, tokens = Retriever(4, 8, 3, k), torch.randn(1, 16, 8)
    # Slow states, so that a frame which should have left the bank would still show.
    retriever.ssm.log_rate -= 3
    template, bank, frames = retriever.prepare(tokens), retriever.empty_bank(1), []
    for number in range(count):
        full = len(frames) == length
        oldest = frames.pop(0) if full else torch.zeros(1, k, 16)
        frames.append(torch.randn(1, k, 16))
        bank = retriever.drop(bank, retriever.entry(oldest), torch.tensor(float(full)))
        bank = retriever.push(bank, retriever.entry(frames[-1]))
        if number in (0, 5, count // 2, count - 1):
            expected = rescan(retriever, tokens, frames, 4)
            torch.testing.assert_close(retriever(template, bank), expected, rtol=0, atol=1e-4)
    assert bank.state.shape == retriever.empty_bank(1).state.shape


def test_a_repeated_push_equals_that_many_pushes():
    retriever = Retriever(3, 8, 2, 3)
    first, second = map(retriever.entry, torch.randn(2, 1, 3, 16))
    start = one_by_one = retriever.push(retriever.empty_bank(1), first)
    for _ in range(40):
        one_by_one = retriever.push(one_by_one, second)
    at_once = retriever.push(start, second, torch.tensor([40.0]))
    torch.testing.assert_close(at_once, one_by_one, rtol=1e-4, atol=1e-5)
