"""Cropping and resizing on features, and pairwise cross-correlation. Every function takes all objects at once."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from mottrack.learning.device import to_device

EXEMPLAR, SEARCH = 6, 22  # bins a side
SCORES = SEARCH - EXEMPLAR + 1
_MAX_WINDOW_CELLS = 64 * 64  # past this, cropping first is less work than contracting first


@dataclass(frozen=True)
class FeatureMaps:
    """Feature maps of any sizes in one buffer, and for each of N objects where its own map lies."""

    cells: Tensor  # all cells x C, row after row; the last is zero, and stands for everything outside a map
    starts: Tensor  # N: the first cell of the object's map
    shapes: Tensor  # N x 2: its width and height
    zooms: Tensor  # N x 2: cells per source pixel
    shifts: Tensor  # N x 2: the cell coordinates of the source's origin
    given_zooms: Tensor  # `zooms` where they were given. If that is the host, sizes are known without a wait

    @classmethod
    def of(cls, batches: list[Tensor], owners: Tensor, zooms: Tensor, shifts: Tensor) -> "FeatureMaps":
        """From backbone outputs (B x C x H x W). `owners` gives each object's map, counted over all batches."""
        cells = [batch.permute(0, 2, 3, 1).flatten(0, 2) for batch in batches]
        shapes = owners.new_tensor([(b.shape[3], b.shape[2]) for b in batches for _ in range(len(b))])
        starts = shapes.prod(1).cumsum(0) - shapes.prod(1)
        columns = [
            *(to_device(each, cells[0].device) for each in (starts[owners], shapes[owners], zooms, shifts)),
            zooms,
        ]
        return cls(torch.cat([*cells, cells[0].new_zeros(1, cells[0].shape[1])]), *columns)

    def __getitem__(self, rows: Tensor) -> "FeatureMaps":
        there = to_device(rows, self.cells.device)
        columns = [column[there] for column in (self.starts, self.shapes, self.zooms, self.shifts)]
        return FeatureMaps(self.cells, *[*columns, self.given_zooms[rows]])

    def bin_centres(self, centres: Tensor, bins: Tensor, count: int) -> Tensor:
        """N x 2 x count: cell coordinates, x then y, of bins of the given pixel size around the given pixels."""
        steps = torch.arange(count, device=bins.device) - (count - 1) / 2
        return (centres * self.zooms + self.shifts)[..., None] + (bins * self.zooms)[..., None] * steps

    def gather(self, columns: Tensor, rows: Tensor) -> Tensor:
        """N x rows x columns x C: each object's cells at its own whole coordinates."""
        width, height = self.shapes[:, :1], self.shapes[:, 1:]
        outside = len(self.cells) - 1
        across = torch.where((columns >= 0) & (columns < width), columns, outside)
        down = torch.where((rows >= 0) & (rows < height), self.starts[:, None] + rows * width, outside)
        index = (down[:, :, None] + across[:, None, :]).clamp(max=outside)
        return self.cells.index_select(0, index.flatten()).view(*index.shape, -1)

    def crop(self, centres: Tensor, bins: Tensor, count: int) -> Tensor:
        """The paper's crop-and-resize, N x count x count x C: one bilinear sample per bin."""
        places = self.bin_centres(centres, bins, count)
        before = places.floor()
        shares = (places - before).to(self.cells.dtype)
        (left, top), across, down = before.long().unbind(1), shares[:, 0, None, :, None], shares[:, 1, :, None, None]
        upper, lower = (self.gather(left, rows).lerp(self.gather(left + 1, rows), across) for rows in (top, top + 1))
        return upper.lerp(lower, down)


def correlate_pairwise(areas: Tensor, exemplars: Tensor) -> Tensor:
    """The paper's operator: each search area with its own exemplar, as one depthwise convolution."""
    count, channels = len(areas), areas.shape[3]
    stacked = areas.permute(0, 3, 1, 2).flatten(0, 1)[None]
    filters = exemplars.permute(0, 3, 1, 2).flatten(0, 1)[:, None].to(areas.dtype)
    return functional.conv2d(stacked, filters, groups=count * channels)[0].unflatten(0, (count, channels)).sum(1)


def search_by_cropping(maps: FeatureMaps, exemplars: Tensor, centres: Tensor, bins: Tensor, scales: Tensor) -> Tensor:
    """N x scales x 17 x 17, in the paper's form: crop a search area at each scale, then correlate."""
    centres, bins = (to_device(values, exemplars.device) for values in (centres, bins))
    areas = (maps.crop(centres, bins * scale, SEARCH) for scale in scales.tolist())
    return torch.stack([correlate_pairwise(area, exemplars) for area in areas], 1)


def search(maps: FeatureMaps, exemplars: Tensor, centres: Tensor, bins: Tensor, scales: Tensor) -> Tensor:
    """The same scores for far less work. Both steps are linear, so the channels can be contracted first.

    `centres`, `bins` and `scales` may be on the host.
    """
    device, spans = exemplars.device, ((SEARCH - 1) * scales.max() * bins * maps.given_zooms).ceil().long() + 2
    is_large = spans.prod(1) > _MAX_WINDOW_CELLS
    if is_large.any():
        scores = maps.cells.new_empty(len(centres), len(scales), SCORES, SCORES)
        for chosen, method in ((is_large, search_by_cropping), (~is_large, search)):
            if len(rows := chosen.nonzero()[:, 0]):
                there = to_device(rows, device)
                scores[there] = method(maps[rows], exemplars[there], centres[rows], bins[rows], scales)
        return scores

    centres, bins = to_device(centres, device), to_device(bins, device)
    places = torch.stack([maps.bin_centres(centres, bins * s, SEARCH) for s in scales.tolist()], 2)  # N x 2 x S x 22
    firsts = places[..., 0].amin(2).floor()
    steps = [torch.arange(side, device=device) for side in spans.amax(0).tolist()]
    window = maps.gather(*(firsts[:, axis, None].long() + steps[axis] for axis in (0, 1)))
    count, height, width, _ = window.shape
    # Every cell with each of the 36 exemplar vectors; all scales share this product.
    products = exemplars.flatten(1, 2).to(window.dtype) @ window.flatten(1, 2).mT
    products = products.view(count, EXEMPLAR, EXEMPLAR, height, width).transpose(2, 3)

    def weights(axis: int) -> Tensor:
        """N x S x 17 x (6 x cells): the bilinear weight of a cell, under an exemplar bin, for a displacement."""
        tent = (1 - ((places[:, axis] - firsts[:, axis, None, None])[..., None] - steps[axis]).abs()).clamp(min=0)
        return tent.to(window.dtype).unfold(2, EXEMPLAR, 1).mT.flatten(3)

    by_row = weights(1).flatten(1, 2) @ products.reshape(count, EXEMPLAR * height, EXEMPLAR * width)
    return by_row.unflatten(1, (len(scales), SCORES)) @ weights(0).mT
