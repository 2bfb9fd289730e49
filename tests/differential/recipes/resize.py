"""Random resizing."""

from functools import partial

from micro_rt.model.builder import build, constant, layer


def resize(name, dice):
    x = dice.tensor(dice.pick("int8", "int8", "float32", "float32", "int16", "uint8"), dice.shape(4, 4, largest=7))
    size = [dice.integer(40, 150) if dice.rarely() else dice.integer(1, 15) for _ in range(2)]
    shape = (x.shape[0], *size, x.shape[3])
    y = dice.tensor(x.type, shape) if dice.rarely() else dice.like(x, shape)
    corners, centers = (True, True) if dice.rarely() else dice.pick((False, True), (True, False), (False, False))
    return build(layer(name, [x, constant("int32", size)], y, align_corners=corners, half_pixel_centers=centers))


RECIPES = {name: partial(resize, name) for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")}
