import pytest
import torch

from mrtrack_ros.network.scan import _has_mamba_ssm, fused_scan, selective_scan


def inputs(tokens, dtype=torch.float64, device="cpu"):
    torch.manual_seed(tokens)
    u, step = torch.randn(2, 4, tokens, 5), torch.rand(2, 4, tokens, 5) * 2
    parts = (u, step, -torch.rand(4, 1, 3, 5) * 8, *torch.randn(2, 2, 4, tokens, 3))
    return [part.to(device, dtype).requires_grad_() for part in parts]


def plain(u, step, rate, write, read):
    h, outputs = 0, []
    for t in range(u.shape[2]):
        keep = torch.einsum("bod,ond->bond", step[:, :, t], rate[:, 0]).exp()
        h = keep * h + torch.einsum("bod,bon,bod->bond", step[:, :, t], write[:, :, t], u[:, :, t])
        outputs.append(torch.einsum("bond,bon->bod", h, read[:, :, t]))
    return torch.stack(outputs, dim=2)


def compare(scan, parts, **tolerance):
    ours, expected = scan(*parts), plain(*parts)
    torch.testing.assert_close(ours, expected, **tolerance)
    weights = torch.randn_like(ours)
    gradients = [
        torch.autograd.grad(y, parts, weights, materialize_grads=True) for y in (ours, expected)
    ]
    torch.testing.assert_close(*gradients, **tolerance)


@pytest.mark.parametrize("tokens", [1, 2, 39, 150])
def test_values_and_gradients_match_a_plain_recurrence(tokens):
    compare(selective_scan, inputs(tokens))


@pytest.mark.gpu
@pytest.mark.skipif(not _has_mamba_ssm(), reason="needs mamba-ssm's kernel")
def test_the_cuda_kernel_matches_a_plain_recurrence():
    compare(fused_scan, inputs(39, torch.float32, "cuda"), rtol=1e-3, atol=1e-3)
