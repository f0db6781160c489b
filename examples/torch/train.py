"""Trains a linear model with DDP. The job's last rank supplies the batches. Nothing here knows that it is a JVM."""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    dist.init_process_group("gloo")
    feeder = dist.get_world_size() - 1
    # A member must make every collective of its group, so DDP gets a group without the feeder.
    trainers = dist.new_group(list(range(feeder)))
    link = dist.new_group([0, feeder])

    plan = torch.empty(4, dtype=torch.int64)
    dist.broadcast(plan, feeder)
    epochs, steps, batch, width = plan.tolist()
    layer = torch.nn.Linear(width, 1, bias=False)
    model = DistributedDataParallel(layer, process_group=trainers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    features, labels = torch.empty(batch, width), torch.empty(batch, 1)

    for _ in range(epochs):
        for _ in range(steps):
            dist.recv(features, feeder)
            dist.recv(labels, feeder)
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(features), labels).backward()
            optimizer.step()
        if dist.get_rank() == 0:
            dist.broadcast(layer.weight.detach(), 0, group=link)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
