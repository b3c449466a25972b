"""OpenCL's constants for images and samplers, under PyOpenCL's names."""

from __future__ import annotations

from clweave.host.constants import Constants


class channel_order(Constants):
    R, A, RG, RA, RGB, RGBA, BGRA, ARGB, INTENSITY, LUMINANCE = range(0x10B0, 0x10BA)
    Rx, RGx, RGBx = range(0x10BA, 0x10BD)
    sRGB, sRGBx, sRGBA, sBGRA, ABGR = range(0x10BF, 0x10C4)

    @classmethod
    def names(cls) -> dict[int, str]:
        return {
            value: name
            for name, value in vars(cls).items()
            if isinstance(value, int) and name[0] != "_"
        }


class channel_type(Constants):
    SNORM_INT8, SNORM_INT16, UNORM_INT8, UNORM_INT16 = range(0x10D0, 0x10D4)
    UNORM_SHORT_565, UNORM_SHORT_555, UNORM_INT_101010 = range(0x10D4, 0x10D7)
    SIGNED_INT8, SIGNED_INT16, SIGNED_INT32 = range(0x10D7, 0x10DA)
    UNSIGNED_INT8, UNSIGNED_INT16, UNSIGNED_INT32 = range(0x10DA, 0x10DD)
    HALF_FLOAT, FLOAT = range(0x10DD, 0x10DF)


class image_info(Constants):
    FORMAT, ELEMENT_SIZE, ROW_PITCH, SLICE_PITCH, WIDTH, HEIGHT, DEPTH = range(0x1110, 0x1117)
    ARRAY_SIZE, BUFFER, NUM_MIP_LEVELS, NUM_SAMPLES = range(0x1117, 0x111B)


class addressing_mode(Constants):
    NONE, CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT = range(0x1130, 0x1135)


class filter_mode(Constants):
    NEAREST, LINEAR = range(0x1140, 0x1142)


class sampler_info(Constants):
    REFERENCE_COUNT, CONTEXT = range(0x1150, 0x1152)
    NORMALIZED_COORDS, ADDRESSING_MODE, FILTER_MODE = range(0x1152, 0x1155)
