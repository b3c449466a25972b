/* What the scenarios share. Each is a function that is named on the command line. */

#pragma once

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAME(found, expected) same((long)(found), (long)(expected), #found, __LINE__)
#define OK(call) SAME(call, CL_SUCCESS)
/* For calls that end with `&status`. */
#define GIVES(call, code) (SAME((call) == NULL, 1), SAME(status, code))
#define MADE(call) ({ __auto_type made = (call); OK(status); made; })
#define INFO(type, get, ...) ({ type answer; OK(get(__VA_ARGS__, sizeof answer, &answer, NULL)); answer; })
#define ARGUMENT(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))
#define NO_EVENTS 0, NULL, NULL

static const char SOURCE[] =
    "kernel void add(global int *values, int by) { values[get_global_id(0)] += by; }\n"
    "kernel void spin(volatile global int *flags) { while (!flags[1]) flags[0]++; }\n"
    "kernel void greet(global int *values) { printf(\"kernel %d\\n\", *values); }\n";
enum { N = 64 };

static _Thread_local cl_int status;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static char last_message[1024];

static void same(long found, long expected, const char *what, int line)
{
    if (found != expected) {
        fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, what, found, expected);
        _exit(3);
    }
}

static void CL_CALLBACK keep_message(const char *text, const void *more, size_t size, void *data)
{
    snprintf(data, sizeof last_message, "%s", text);
}

static cl_command_queue new_queue(cl_device_id on)
{
    return MADE(clCreateCommandQueue(context, on, CL_QUEUE_PROFILING_ENABLE, &status));
}

static void open_context(cl_uint count, const cl_device_id *devices)
{
    context = MADE(clCreateContext(NULL, count, devices, keep_message, last_message, &status));
    queue = new_queue(device = devices[0]);
}

/* As many hosts do, it passes no platform and insists on a GPU. */
static void start(void)
{
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
    open_context(1, &device);
}

static cl_program build(const char *source)
{
    cl_program program = MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_kernel kernel_of(cl_program program, const char *name, cl_mem first)
{
    cl_kernel kernel = MADE(clCreateKernel(program, name, &status));
    ARGUMENT(kernel, 0, first);
    return kernel;
}

static cl_mem ramp(void)
{
    int values[N];
    for (int i = 0; i < N; i++)
        values[i] = i;
    return MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status));
}

static cl_event add(cl_command_queue on, cl_kernel kernel, int by, size_t items, cl_event after)
{
    cl_event event;
    ARGUMENT(kernel, 1, by);
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, NULL, after != NULL,
                              after ? &after : NULL, &event));
    return event;
}

static void expect_ramp(cl_command_queue on, cl_mem buffer, int first)
{
    int values[N];
    OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof values, values, NO_EVENTS));
    for (int i = 0; i < N; i++)
        SAME(values[i], first + i);
}
