"""The frames per second that this CPU's arithmetic allows: its best rate of multiply-adds over a network's count."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from mottrack.learning.device import select_precision
from mottrack_afos import network as afos
from mottrack_siammt import network as siammt
from timing import print_row


def best_rate() -> float:
    """Of a large matrix product, on all cores and in the default precision."""
    matrix, times = torch.randn(2048, 2048).to(select_precision("auto", torch.device("cpu"))), []
    for _ in range(30):
        start, _ = time.perf_counter(), matrix @ matrix
        times.append(time.perf_counter() - start)
    return 2048**3 / min(times)


def multiply_adds(forward: Callable[[], object]) -> float:
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        forward()
    return counter.get_total_flops() / 2


if __name__ == "__main__":
    from transformers import DetrForObjectDetection

    small, follower = afos.AfosNetwork(afos.Architecture()).eval(), siammt.SiamNetwork(siammt.Architecture()).eval()
    alexnet = siammt.SiamNetwork(siammt.Architecture("alexnet", refiner=False)).eval()
    detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    vga = torch.zeros(1, 480, 640, 3, dtype=torch.uint8)
    networks = {
        "AFOS at 640×480": partial(small, vga),
        "AFOS at 768×448": partial(small, torch.zeros(1, 448, 768, 3, dtype=torch.uint8)),
        "SiamMT's backbone over VGA": partial(follower, vga),
        "SiamMT's backbone over one tile": partial(follower, vga[:, :208, :208]),
        "The paper's SiamMT backbone over VGA": partial(alexnet, vga),
        "DETR-R50 at 768×576": partial(detr, torch.zeros(1, 3, 576, 768)),
    }
    rate = best_rate()
    print_row(f"At {rate / 1e9:.0f} billion a second", "Billion multiply-adds", "Frames per second at most")
    for name, forward in networks.items():
        count = multiply_adds(forward)
        print_row(name, f"{count / 1e9:.3g}", rate / count)
