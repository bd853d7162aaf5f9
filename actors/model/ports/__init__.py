"""How actors reach the outside. The daemon plugs in the real things, and the simulator fakes."""
