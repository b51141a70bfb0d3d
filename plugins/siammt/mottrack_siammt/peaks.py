"""From score maps to a displacement: bicubic upsampling, and the penalties on distance and on scale."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mottrack_siammt.correlation import SCORES

UPSAMPLING = 16
SIDE = SCORES * UPSAMPLING


class Peaks(NamedTuple):
    """One row per object."""

    shifts: Tensor  # x and y, in bins at the chosen scale
    scales: Tensor  # the index of that scale
    prominence: Tensor  # the peak's height above the map's mean


@cache
def _tables(device: torch.device) -> tuple[Tensor, Tensor]:
    """Bicubic upsampling along one axis as a 272 x 17 matrix, and the Hann window."""
    matrix = functional.interpolate(torch.eye(SCORES, device=device)[None, None], (SIDE, SCORES), mode="bicubic")
    return matrix[0, 0], torch.hann_window(SIDE, periodic=False, device=device)


def find_peaks(scores: Tensor, centre_penalty: Tensor, scale_penalty: float) -> Peaks:
    """The best cell of N x scales x 17 x 17 scores, on the 272 x 272 grid.

    Only the two cells around each coarse peak are upsampled, a sixtieth of the whole.
    """
    upsample, hann = _tables(scores.device)
    scores = scores.float() - scores.amin((1, 2, 3), keepdim=True)
    count, scales = scores.shape[:2]
    level = scores.mean((1, 2, 3), keepdim=True)
    # SiamFC blends maps that each sum to 1; this is the same blend, left at the scores' own level.
    pull = centre_penalty.view(-1, 1, 1, 1) * level
    scores = (
        scores * torch.where(torch.arange(scales, device=scores.device) == scales // 2, 1, scale_penalty)[:, None, None]
    )
    coarse_hann = hann[UPSAMPLING // 2 :: UPSAMPLING]
    coarse = (scores + pull * torch.outer(coarse_hann, coarse_hann)).flatten(2).argmax(2)
    near = torch.arange(-UPSAMPLING // 2, UPSAMPLING * 3 // 2, device=scores.device)
    rows, columns = (
        (cell[..., None] * UPSAMPLING + near).clamp(0, SIDE - 1) for cell in (coarse // SCORES, coarse % SCORES)
    )
    fine = upsample[rows] @ scores @ upsample[columns].mT
    penalised = fine + pull * hann[rows][..., None] * hann[columns][..., None, :]
    best = penalised.flatten(1).argmax(1)  # torch.unravel_index would wait for the device
    scale, row, column = best // len(near) ** 2, best // len(near) % len(near), best % len(near)
    each = torch.arange(count, device=scores.device)
    places = torch.stack([columns[each, scale, column], rows[each, scale, row]], 1)
    return Peaks((places - (SIDE - 1) / 2) / UPSAMPLING, scale, fine[each, scale, row, column] - level.view(-1))
