"""Jobs too large for memory, cut into bands of rows."""

from cleanplate.compute import Device

_HOST_BYTES = 32 << 20


def row_bands(device: Device, rows: int, bytes_per_row: int, host_bytes: int = _HOST_BYTES) -> list[slice]:
    """As few bands of equal height as fit. On the CPU, a band may take `host_bytes`."""
    budget = host_bytes if device.name == "cpu" else device.free_bytes() / 2
    count = min(rows, int(rows * bytes_per_row // budget) + 1)
    return [slice(rows * k // count, rows * (k + 1) // count) for k in range(count)]
