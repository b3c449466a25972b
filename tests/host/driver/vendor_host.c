/* A host with the habits of those for Intel's and Xilinx's FPGA runtimes. It takes the platform to
 * insist on and the bitstream to load. */

#pragma GCC diagnostic ignored "-Wunused-function"
#include "client.h"

#define SECOND_INTEL_BANK (2 << 16)
#define XILINX_POINTER (1 << 31)

struct xilinx_pointer {
    unsigned bank;
    void *memory, *kernel;
};

static cl_program load(const char *path)
{
    static unsigned char contents[1 << 16];
    const unsigned char *binary = contents;
    size_t size = fread(contents, 1, sizeof contents, fopen(path, "rb"));
    cl_int verdict;
    cl_program program =
        MADE(clCreateProgramWithBinary(context, 1, &device, &size, &binary, &verdict, &status));
    OK(verdict);
    return program;
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    char name[64];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    SAME(strcmp(name, argv[1]), 0);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL));
    open_context(1, &device);
    cl_program program = load(argv[2]);

    int values[N] = {20};
    struct xilinx_pointer place = {1, values, NULL};
    cl_mem_flags flags = XILINX_POINTER | CL_MEM_USE_HOST_PTR;
    cl_mem near = MADE(clCreateBuffer(context, flags, sizeof values, &place, &status));
    cl_mem far = MADE(clCreateBuffer(context, SECOND_INTEL_BANK, sizeof values, NULL, &status));
    cl_kernel kernel = kernel_of(program, "bump:{bump_1}", near);
    ARGUMENT(kernel, 1, far);
    OK(clEnqueueMigrateMemObjects(queue, 1, &near, 0, NO_EVENTS));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clEnqueueMigrateMemObjects(queue, 1, &near, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, far, CL_TRUE, 0, sizeof *values, &values[1], NO_EVENTS));
    printf("%d %d\n", values[0], values[1]);
    return 0;
}
