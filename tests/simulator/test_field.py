"""The field solver against closed forms that share none of its mathematics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.constants import mu_0
from scipy.special import ellipe, ellipk

from coilwatch_lab.simulator.field import Coil, Core, field_at
from coilwatch_lab.simulator.windings import CORE, HV_TURNS, Windings, hv_sections


def loop(radius, height):
    return Coil(np.array([radius]), np.array([height]), turns=1)


def free_loop(loop_radius, r, z):
    """Biot–Savart for 1 A, in complete elliptic integrals."""
    far, near = (loop_radius + r) ** 2 + z**2, (loop_radius - r) ** 2 + z**2
    m = 4 * loop_radius * r / far
    scale = mu_0 / (2 * np.pi * np.sqrt(far))
    radial = scale * z / r * (ellipe(m) * (loop_radius**2 + r**2 + z**2) / near - ellipk(m))
    axial = scale * (ellipe(m) * (loop_radius**2 - r**2 - z**2) / near + ellipk(m))
    return radial, axial


@given(st.floats(0.05, 0.38), st.sampled_from([0.06, 0.11, 0.16, 0.25]))
def test_between_yokes_the_field_is_that_of_the_mirror_images(height, r):
    window, z = 0.43, np.linspace(0.02, 0.41, 14)
    periods = 2 * window * np.arange(-200, 201)
    images = np.concatenate([periods + height, periods - height])
    radial, axial = (part.sum(axis=1) for part in free_loop(0.14, r, z[:, None] - images))

    solved = field_at(loop(0.14, height), Core(0.0, window), r, z)

    tolerance = 1e-4 * np.abs(radial).max()
    assert solved[0] == pytest.approx(radial, abs=tolerance)
    # A limb, however thin, short-circuits the yokes, which takes a uniform field away.
    assert solved[1] == pytest.approx(axial - mu_0 / window, abs=tolerance)


def test_beside_a_thick_limb_a_loop_is_a_wire_and_its_image():
    core, z = Core(limb_radius=500.0, window_height=8.0), np.linspace(-0.1, 0.1, 8)
    wire, image = 0.05 - 0.02, 0.05 + 0.02
    expected = mu_0 / (2 * np.pi) * (z / (wire**2 + z**2) + z / (image**2 + z**2))
    assert field_at(loop(500.02, 4.0), core, 500.05, 4.0 + z)[0] == pytest.approx(expected, 2e-3)


@given(st.floats(0.09, 0.16), st.floats(0.03, 0.40))
def test_the_field_meets_the_iron_at_right_angles(radius, height):
    coil = loop(radius, height)
    into_limb, along_limb = field_at(coil, CORE, CORE.limb_radius, np.linspace(0, 0.43, 44))
    along_yokes, _ = field_at(coil, CORE, 0.18, np.array([0, CORE.window_height]))
    assert np.abs([*along_limb, *along_yokes]).max() < 1e-9 * np.abs(into_limb).max()


def test_balanced_full_height_windings_give_amperes_field_in_the_gap_and_none_outside():
    rows = (np.arange(400) + 0.5) / 400 * CORE.window_height
    coils = Coil(np.array([0.09]), rows, -200), Coil(np.array([0.14]), rows, 200)
    z = np.array([0.05, 0.215, 0.4])

    def total(r):
        return sum(np.array(field_at(coil, CORE, r, z)) for coil in coils)

    gap = mu_0 * 200 / CORE.window_height
    assert total(0.115)[1] == pytest.approx(gap, rel=1e-6)
    assert np.abs([total(0.115)[0], *total(0.17), *total(0.07)]).max() < 1e-6 * gap


@given(st.floats(0, 1))
def test_deformation_shortens_the_upper_section_and_keeps_its_turns(severity):
    sound, pressed = hv_sections(Windings(), 0), hv_sections(Windings(), severity)
    shares = [
        np.ptp(new.heights) / np.ptp(old.heights) for old, new in zip(sound, pressed, strict=True)
    ]
    assert shares == pytest.approx([1, 1 - severity / 10, 1 - severity / 10])
    assert sum(coil.turns for coil in pressed) == pytest.approx(HV_TURNS)
