"""Train EfficientNetV2-B0 on class folders as PyTorch's tutorials do, and write trained.json."""

import json
import sys
import time
from pathlib import Path

import timm
import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms


def loader(side: str, size: int, batch_size: int) -> DataLoader:
    steps = transforms.Compose([transforms.Resize(size), transforms.ToTensor(), transforms.Normalize(0.5, 0.25)])
    return DataLoader(datasets.ImageFolder(side, steps), batch_size, shuffle=side == "train", drop_last=side == "train")


@torch.no_grad()
def predict(network: torch.nn.Module, batches: DataLoader) -> list[int]:
    network.eval()
    return torch.cat([network(images).argmax(dim=1) for images, _ in batches]).tolist()


if __name__ == "__main__":
    size, epochs, batch_size = map(int, sys.argv[1:4])
    torch.manual_seed(0)
    start, seconds = time.perf_counter(), []
    train, val, test = (loader(side, size, batch_size) for side in ("train", "val", "test"))
    network = timm.create_model("tf_efficientnetv2_b0", num_classes=len(train.dataset.classes), pad_type="")
    optimizer = torch.optim.AdamW(network.parameters(), float(sys.argv[4]))
    for _ in range(epochs):
        network.train()
        for images, targets in train:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(images), targets).backward()
            optimizer.step()
        predict(network, val)
        torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict()}, "last.pt")
        seconds.append(time.perf_counter() - start - sum(seconds))
    names = [Path(path).name for path, _ in test.dataset.samples]
    predicted = [label for _, label in sorted(zip(names, predict(network, test), strict=True))]
    Path("trained.json").write_text(json.dumps({"seconds": seconds, "predicted": predicted}))
