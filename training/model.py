"""The product's network in PyTorch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cleanplate.subtract.network.unet import unet


class Model(nn.Module):
    """It supplies `unet.Operations`, and makes each layer when that is first asked for."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()
        with torch.no_grad():
            self(torch.randn(2, channels, 32, 32))

    def forward(self, features: Tensor) -> Tensor:
        return unet(self, features)

    def convolve(self, name: str, maps: Tensor, channels: int, size: int, rectify: bool = True) -> Tensor:
        if name not in self.layers:
            convolution = nn.Conv2d(maps.shape[1], channels, size, padding="same", bias=not rectify)
            self.layers[name] = nn.Sequential(
                convolution, *((nn.BatchNorm2d(channels, momentum=0.01), nn.ReLU(True)) if rectify else ())
            )
        return self.layers[name](maps)

    def pool(self, maps: Tensor) -> Tensor:
        return functional.max_pool2d(maps, 2, ceil_mode=True)

    def add(self, maps: Tensor, other: Tensor) -> Tensor:
        if other.shape != maps.shape:
            other = functional.interpolate(other, scale_factor=2.0)[:, :, : maps.shape[2], : maps.shape[3]]
        return maps + other.to(maps.dtype)

    def weights(self) -> dict[str, np.ndarray]:
        """As the product reads them, with each normalisation folded into its convolution."""
        found = {}
        for name, (convolution, *rest) in self.layers.items():
            weight, bias = convolution.weight, convolution.bias
            if rest:
                norm = rest[0]
                weight, bias = nn.utils.fuse_conv_bn_weights(
                    weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                )
            found[name], found[f"{name}.bias"] = (
                it.detach().cpu().contiguous().half().numpy() for it in (weight, bias)
            )
        return found
