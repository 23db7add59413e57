"""Under a fractional Laplacian, a field rises from the boundary like the distance to the power of half the order.

No smooth network can do that. So the field is that power of the domain's bubble, times the network's output.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from classic_pinn.geometry.domains import Box, Disc
from classic_pinn.geometry.region import Region
from fpinn.core.arrays import Tensor

EdgeOrders = Mapping[str, float | str]
"""For each such field: the order, or the name of the unknown that it is."""
ROUNDING = 1e-13
"""A bubble below this counts as zero. A low power would turn its rounding error into a visible value."""


def edge_factor(region: Region, coordinates: Sequence[Tensor], order: Tensor, ops: Any) -> Tensor:
    """`ops` is TensorFlow or Keras's operations."""
    bubble = cast(Box | Disc, region.domain).bubble(coordinates)
    return ops.maximum(bubble - ROUNDING, 0.0 * bubble) ** (order / 2)
