constant sampler_t edges = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

uint4 blur_row(read_only image2d_t picture, int2 at)
{
    return read_imageui(picture, edges, at - (int2)(1, 0)) + 2 * read_imageui(picture, edges, at)
           + read_imageui(picture, edges, at + (int2)(1, 0));
}

// Weighs 3 x 3 pixels by 1 2 1 along each axis. The sampler takes care of the edges.
kernel void png_blur(read_only image2d_t picture, write_only image2d_t blurred)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1)), down = (int2)(0, 1);
    uint4 sum = blur_row(picture, at - down) + 2 * blur_row(picture, at)
                + blur_row(picture, at + down);
    write_imageui(blurred, at, (sum + 8) / 16);
}
