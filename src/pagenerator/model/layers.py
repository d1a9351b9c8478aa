"""Running some of a Hugging Face model's layers by themselves, whatever its architecture."""

import copy
import threading
from itertools import chain
from typing import Any, Self

from torch import Tensor, nn

from pagenerator.model.kernels import half_linear


class Layers(nn.Module):
    """The layers `start:stop` of a transformer, whose weights they share.

    The model's own forward pass makes their masks and positions. Hooks put the hidden states in
    before the first layer, and take them out after the last.
    """

    def __init__(self, body: nn.Module, start: int, stop: int) -> None:
        super().__init__()
        self.body: Any = copy.deepcopy(body, _tensors_of(body))
        config: Any = self.body.config
        depth = depth_of(body)
        stack = next(m for m in self.body.modules() if type(m) is nn.ModuleList and len(m) == depth)
        del stack[stop:], stack[:start]
        for module in stack.modules():
            if isinstance(getattr(module, "layer_idx", None), int):
                module.layer_idx -= start  # type: ignore[assignment, operator]
        for name, value in list(vars(config).items()):
            if isinstance(value, list) and len(value) == depth:
                setattr(config, name, value[start:stop])
        config.num_hidden_layers = len(stack)

        self._is_top, self._passing = stop == depth, threading.local()
        if start:
            stack[0].register_forward_pre_hook(self._put_in)
        if not self._is_top:
            stack[-1].register_forward_hook(self._take_out)

    def forward(self, tokens: Tensor, hidden: Tensor | None = None, **options: Any) -> Tensor:
        """The (batch, time, width) states after these layers, given those before them.

        Args:
            tokens: (batch, time).
            options: Of the model's forward pass, such as its mask and cache.
        """
        self._passing.hidden = hidden
        result = self.body(input_ids=tokens, use_cache="cache" in options, **options)
        hidden = vars(self._passing).pop("hidden")
        return result.last_hidden_state if self._is_top else hidden

    def pack(self) -> None:
        """Make their products faster and their weights smaller. No gradient can pass after this."""
        for module in self.body.modules():
            if type(module) is nn.Linear:
                module.forward = half_linear(module.weight, module.bias)  # type: ignore[assignment]
                module.weight = None  # type: ignore[assignment]

    def merged(self) -> Self:
        """A packed copy, in which each linear layer and its LoRA adapter are one product."""
        twin = copy.deepcopy(self, _tensors_of(self) | {id(self._passing): threading.local()})
        for module in twin.body.modules():
            if type(base := getattr(module, "base_layer", None)) is nn.Linear:
                weight = base.weight + module.get_delta_weight(module.active_adapters[0])
                module.forward = half_linear(weight, base.bias)
        return twin

    def new_cache(self) -> Any:
        """An empty cache of these layers' keys and values."""
        from transformers import DynamicCache

        return DynamicCache(config=self.body.config)

    def _put_in(self, _: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return self._passing.hidden, *inputs[1:]

    def _take_out(self, _: nn.Module, __: object, output: Any) -> None:
        self._passing.hidden = output if isinstance(output, Tensor) else output[0]


def depth_of(body: Any) -> int:
    """How many layers a transformer has."""
    return body.config.num_hidden_layers


def _tensors_of(module: nn.Module) -> dict[int, Any]:
    """A memo with which `deepcopy` shares them."""
    return {id(tensor): tensor for tensor in chain(module.parameters(), module.buffers())}
