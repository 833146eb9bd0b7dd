"""How long and how fast a network learns."""

from typing import Literal

from pydantic import Field

from sono_ros.settings import Settings


class Schedule(Settings):
    steps: int = Field(gt=0, description="Optimiser steps.")
    optimiser: Literal["adamw", "muon"]
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    decay: Literal["linear", "step"] = Field(description="Down to zero, or at once to a tenth.")
    decay_from: float = Field(ge=0, lt=1, description="The share of the steps at the full rate.")
    seed: int = Field(0, ge=0)

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        share = min((step + 1) / min(100, 0.1 * self.steps), 1.0)
        if done >= self.decay_from:
            share *= 0.1 if self.decay == "step" else (1 - done) / (1 - self.decay_from)
        return self.learning_rate * share
