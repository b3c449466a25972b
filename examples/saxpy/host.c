/* An ordinary OpenCL host, which knows nothing of clweave. It runs ys += scale * xs and checks it.
 *
 *     cc examples/saxpy/host.c -o saxpy -lOpenCL
 *     clweave exec -- ./saxpy examples/saxpy/saxpy.cl
 */

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 4096 };

static void check(cl_int status, const char *step)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", step, status);
        exit(EXIT_FAILURE);
    }
}

static cl_program build(cl_context context, cl_device_id device, const char *path)
{
    static char source[1 << 16], log[1 << 16];
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    const char *text = source;
    size_t length = fread(source, 1, sizeof source - 1, file);
    fclose(file);

    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &text, &length, &status);
    check(status, "clCreateProgramWithSource");
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    if (*log != '\0')
        fprintf(stderr, "%s\n", log);
    check(status, "clBuildProgram");
    return program;
}

int main(int argc, char **argv)
{
    static float xs[N], ys[N], result[N];
    const float scale = 2.5f;
    for (int i = 0; i < N; i++) {
        xs[i] = (float)i;
        ys[i] = (float)(N - 3 * i);
    }

    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "clGetDeviceIDs");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "clGetDeviceInfo");

    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue =
        clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");
    cl_program program = build(context, device, argc > 1 ? argv[1] : "saxpy.cl");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "clCreateKernel");

    cl_mem x = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof xs, xs, &status);
    check(status, "clCreateBuffer");
    cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ys, ys, &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(kernel, 0, sizeof x, &x), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof y, &y), "clSetKernelArg");
    check(clSetKernelArg(kernel, 2, sizeof scale, &scale), "clSetKernelArg");

    size_t items = N;
    cl_event launch;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &launch),
          "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL),
          "clEnqueueReadBuffer");

    cl_ulong start, end;
    check(clGetEventProfilingInfo(launch, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL),
          "clGetEventProfilingInfo");
    check(clGetEventProfilingInfo(launch, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
          "clGetEventProfilingInfo");

    int right = 0;
    for (int i = 0; i < N; i++)
        right += result[i] == ys[i] + scale * xs[i];
    printf("saxpy on %s: %d of %d results are right, after %lu ns\n", name, right, N,
           (unsigned long)(end - start));

    clReleaseEvent(launch);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right == N ? EXIT_SUCCESS : EXIT_FAILURE;
}
