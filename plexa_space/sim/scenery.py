"""The parts of an MJCF model that worlds have in common."""

from __future__ import annotations

COLOURS = ("0.1 0.5 0.95 1", "0.95 0.55 0.1 1", "0.2 0.7 0.4 1", "0.7 0.35 0.85 1", "0.1 0.7 0.75 1")
NO_CONTACTS = '<default><geom contype="0" conaffinity="0"/></default>'
"""For `rest`, in a world where nothing collides or which judges that itself."""


def colour(index: int) -> str:
    """An `rgba` for the body with this number."""
    return COLOURS[index % len(COLOURS)]


def box(place: str, half_size: str, rgba: str) -> str:
    """A geom. The first two are each three numbers, in metres."""
    return f'<geom type="box" pos="{place}" size="{half_size}" rgba="{rgba}"/>'


def scene(things: str, rest: str = "", *, timestep: float = 0.01, ground: str = "0.82 0.84 0.86") -> str:
    """A whole model: sky, light and a floor named "floor" at height 0, with `things` in its worldbody.

    `rest` holds further sections, such as actuators and defaults. Angles are in radians.
    """
    darker = " ".join(f"{0.93 * float(part):.3f}" for part in ground.split())
    return f"""<mujoco>
  <compiler angle="radian"/>
  <option timestep="{timestep}" integrator="implicitfast"/>
  <visual><headlight ambient="0.45 0.45 0.45" diffuse="0.35 0.35 0.35" specular="0 0 0"/></visual>
  <asset>
    <texture type="skybox" builtin="flat" rgb1="0.93 0.95 0.98" rgb2="0.93 0.95 0.98" width="8" height="8"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="{ground}" rgb2="{darker}" width="64" height="64"/>
    <material name="floor" texture="floor" texuniform="true" specular="0"/>
  </asset>
  <worldbody>
    <light directional="true" dir="0.2 0.3 -1" diffuse="0.35 0.35 0.35" castshadow="false"/>
    <geom name="floor" type="plane" size="0 0 1" material="floor"/>
    {things}
  </worldbody>
  {rest}
</mujoco>"""
