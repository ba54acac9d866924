import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from measures import block_means, slopes

from cleanplate.compute import open_device
from cleanplate.imaging.colour import opponent
from cleanplate.plate.variation import measure_changes

CPU = open_device("cpu")
sizes = st.tuples(st.integers(1, 40), st.integers(1, 70))
randoms = st.integers(0, 999).map(np.random.default_rng)


@given(sizes, randoms)
def test_moments_of_changes(size, random):
    frame, plate = random.normal(100, 9, (2, 1, 3, *size)).astype(np.float32)
    same_light = np.ones((1, 6, *(-(-side // 8) for side in size)), np.float32)
    a, b, c = opponent(frame[0] - plate[0])
    products = [a, b, c, a * a, b * b, c * c, a * b, a * c, b * c, np.square(slopes(a)).sum(axis=0)]
    found = measure_changes(CPU, frame, plate, same_light, 255)[0]
    assert np.allclose(found, block_means(np.array(products), 4), atol=1e-2)
