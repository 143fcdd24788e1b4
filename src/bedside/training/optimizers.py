"""The optimizer that `train.optimizer` names."""

import torch

from bedside.config.training import Training


def build_optimizer(
    network: torch.nn.Module, settings: Training, *, sgd_momentum: float, nesterov: bool = False
) -> torch.optim.Optimizer:
    """Biases and normalization gains are not decayed."""
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [each for each in trained if each.squeeze().ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [each for each in trained if each.squeeze().ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, momentum=sgd_momentum, nesterov=nesterov, foreach=True)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, settings.learning_rate, fused=True)
