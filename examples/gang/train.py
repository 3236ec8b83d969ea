"""Fits y = 3x + 2 with PyTorch. Each rank sees its own part of the data, and gloo averages the gradients."""

import os
import socket

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def meet(rank: int, ranks: int) -> None:
    """Joins the other ranks at the port that Tender gave to task 0."""
    host, port = os.environ["TENDER_GANG_LEADER"].rsplit(":", 1)
    # Left to itself, the store would listen on every interface.
    listener = socket.create_server((host, int(port))).detach() if rank == 0 else None
    store = dist.TCPStore(host, int(port), ranks, is_master=rank == 0, master_listen_fd=listener)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=ranks)


def main() -> None:
    rank, ranks = int(os.environ["TENDER_TASK_INDEX"]), int(os.environ["TENDER_TASK_COUNT"])
    meet(rank, ranks)
    # One point each, so that no rank could find the line alone.
    x = torch.tensor([[rank / ranks]])
    line = torch.nn.Linear(1, 1)
    model = DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for _ in range(300):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x + 2).backward()
        optimizer.step()
    print(f"rank {rank} of {ranks}: y = {line.weight.item():.2f}x + {line.bias.item():.2f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
