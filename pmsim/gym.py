"""Registers the environment with Gymnasium (extra `gym`): `make("pmsim.gym:pmsim/Week-v0")`."""

from gymnasium import register

register("pmsim/Week-v0", entry_point="pmsim.bridges.gym_env:GymEnv")
