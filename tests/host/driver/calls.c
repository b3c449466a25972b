/* Scenarios that check themselves. */

#include "client.h"

void released_handles(void)
{
    cl_program program = build(SOURCE);
    cl_mem buffer = ramp(), kept = ramp();
    cl_kernel kernel = kernel_of(program, "add", buffer);
    cl_event event = add(queue, kernel, 1, N, NULL);
    int word;
    OK(clFinish(queue));

    OK(clReleaseEvent(event));
    SAME(clReleaseEvent(event), CL_INVALID_EVENT);
    SAME(clWaitForEvents(1, &event), CL_INVALID_EVENT);
    SAME(clEnqueueMarkerWithWaitList(queue, 1, &event, NULL), CL_INVALID_EVENT_WAIT_LIST);

    OK(clReleaseMemObject(buffer));
    SAME(clRetainMemObject(buffer), CL_INVALID_MEM_OBJECT);
    SAME(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueTask(queue, kernel, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS), CL_INVALID_MEM_OBJECT);

    OK(clReleaseKernel(kernel));
    SAME(clSetKernelArg(kernel, 1, sizeof word, &word), CL_INVALID_KERNEL);
    SAME(clEnqueueTask(queue, kernel, NO_EVENTS), CL_INVALID_KERNEL);

    OK(clReleaseProgram(program));
    GIVES(clCreateKernel(program, "add", &status), CL_INVALID_PROGRAM);

    OK(clReleaseCommandQueue(queue));
    SAME(clFinish(queue), CL_INVALID_COMMAND_QUEUE);
    SAME(clEnqueueReadBuffer(queue, kept, CL_TRUE, 0, 4, &word, NO_EVENTS), CL_INVALID_COMMAND_QUEUE);

    OK(clReleaseMemObject(kept));
    OK(clReleaseContext(context));
    GIVES(clCreateBuffer(context, 0, 4, NULL, &status), CL_INVALID_CONTEXT);
    SAME(clReleaseContext(context), CL_INVALID_CONTEXT);
}

/* The loader catches a null first argument, so these are the others. */
void null_and_mistaken_handles(void)
{
    cl_program program = build(SOURCE);
    cl_mem buffer = ramp();
    cl_event none = NULL;
    size_t size;
    GIVES(clCreateCommandQueue(context, NULL, 0, &status), CL_INVALID_DEVICE);
    GIVES(clCreateKernel(program, NULL, &status), CL_INVALID_VALUE);
    SAME(clEnqueueTask(queue, NULL, NO_EVENTS), CL_INVALID_KERNEL);
    SAME(clEnqueueTask(queue, (cl_kernel)program, NO_EVENTS), CL_INVALID_KERNEL);
    SAME(clEnqueueCopyBuffer(queue, buffer, NULL, 0, 0, 4, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, NULL, NO_EVENTS), CL_INVALID_VALUE);
    SAME(clEnqueueBarrierWithWaitList(queue, 1, &none, NULL), CL_INVALID_EVENT_WAIT_LIST);
    SAME(clEnqueueBarrierWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
    SAME(clGetProgramBuildInfo(program, NULL, CL_PROGRAM_BUILD_LOG, 0, NULL, &size), CL_INVALID_DEVICE);
    SAME(clRetainContext((cl_context)buffer), CL_INVALID_CONTEXT);
    SAME(clFinish((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
    SAME(clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0), NULL);
    SAME(clEnqueueNativeKernel(queue, free, NULL, 0, 0, NULL, NULL, NO_EVENTS), CL_INVALID_OPERATION);
    expect_ramp(queue, buffer, 0);
}

void objects_outlive_their_last_reference_while_needed(void)
{
    cl_program program = build(SOURCE);
    cl_mem whole = ramp();
    cl_buffer_region all = {0, N * sizeof(int)};
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &all, &status));
    cl_kernel kernel = kernel_of(program, "add", part);
    cl_command_queue brief = new_queue(device);
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    cl_event event = add(brief, kernel, 5, N, gate);

    OK(clRetainKernel(kernel));
    SAME(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT), 2);
    OK(clReleaseKernel(kernel));
    SAME(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT), 1);
    SAME(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    OK(clReleaseProgram(program));
    OK(clReleaseMemObject(whole));
    OK(clReleaseCommandQueue(brief));
    OK(clReleaseContext(context));
    SAME(INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), program);
    SAME(INFO(cl_mem, clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), whole);
    SAME(INFO(cl_command_queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE), brief);
    SAME(INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES), 1);
    OK(clReleaseKernel(kernel));

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &event));
    expect_ramp(queue, part, 5);
}

enum { THREADS = 6, ROUNDS = 12 };
static cl_mem common;

static void *count_up(void *program)
{
    cl_command_queue own = new_queue(device);
    cl_mem buffer = ramp();
    cl_kernel mine = kernel_of(program, "add", buffer), ours = kernel_of(program, "add", common);
    for (int round = 1; round <= ROUNDS; round++) {
        OK(clRetainMemObject(common));
        OK(clReleaseEvent(add(own, ours, 1, N, NULL)));
        OK(clReleaseEvent(add(own, mine, 2, N, NULL)));
        expect_ramp(own, buffer, 2 * round);
        OK(clReleaseMemObject(common));
    }
    return NULL;
}

void threads(void)
{
    pthread_t all[THREADS];
    cl_program program = build(SOURCE);
    common = ramp();
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&all[i], NULL, count_up, program));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(all[i], NULL));
    expect_ramp(queue, common, THREADS * ROUNDS);
    SAME(INFO(cl_uint, clGetMemObjectInfo, common, CL_MEM_REFERENCE_COUNT), 1);
}

static sem_t called;
static char history[16];

static void note(void *letter)
{
    strcat(history, letter);
    sem_post(&called);
}

static void await_history(const char *expected)
{
    for (size_t i = 0; i < strlen(expected); i++)
        OK(sem_wait(&called));
    SAME(strcmp(history, expected), 0);
    *history = '\0';
}

static void CL_CALLBACK on_event(cl_event event, cl_int reached, void *letter)
{
    SAME(INFO(cl_context, clGetEventInfo, event, CL_EVENT_CONTEXT), context);
    note(reached < 0 ? "!" : letter);
}

static void CL_CALLBACK on_freed(cl_mem buffer, void *letter) { note(letter); }

static void CL_CALLBACK on_built(cl_program program, void *letter)
{
    SAME(INFO(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), 0);
    note(letter);
}

void callbacks(void)
{
    sem_init(&called, 0, 0);
    cl_program program = build(SOURCE);
    OK(clBuildProgram(program, 1, &device, "", on_built, "b"));
    await_history("b");

    cl_mem buffer = ramp();
    cl_kernel kernel = kernel_of(program, "add", buffer);
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    cl_event event = add(queue, kernel, 1, N, gate);
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, "c"));
    OK(clSetEventCallback(event, CL_RUNNING, on_event, "r"));
    SAME(clSetEventCallback(event, CL_QUEUED, on_event, "q"), CL_INVALID_VALUE);
    OK(clReleaseEvent(event));
    SAME(*history, '\0');
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_history("rc");

    gate = MADE(clCreateUserEvent(context, &status));
    OK(clSetEventCallback(add(queue, kernel, 1, N, gate), CL_COMPLETE, on_event, "c"));
    OK(clSetUserEventStatus(gate, -1));
    await_history("!");

    gate = MADE(clCreateUserEvent(context, &status));
    add(queue, kernel, 1, N, gate);
    OK(clSetMemObjectDestructorCallback(buffer, on_freed, "1"));
    OK(clSetMemObjectDestructorCallback(buffer, on_freed, "2"));
    OK(clReleaseMemObject(buffer));
    SAME(*history, '\0');
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_history("21");

    GIVES(clCreateKernel(program, "absent", &status), CL_INVALID_KERNEL_NAME);
    SAME(strstr(last_message, "no kernel 'absent'") != NULL, 1);
}

void host_memory_with_two_queues_at_work(void)
{
    static int memory[2][N];
    for (int i = 0; i < N; i++)
        memory[0][i] = memory[1][i] = i;
    cl_mem whole = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof memory, memory, &status));
    cl_program program = build(SOURCE);
    cl_event last[2];
    for (int half = 0; half < 2; half++) {
        cl_buffer_region region = {half * sizeof *memory, sizeof *memory};
        cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
        cl_kernel kernel = kernel_of(half ? build(SOURCE) : program, "add", part);
        cl_command_queue own = new_queue(device);
        for (int round = 0; round < ROUNDS; round++)
            last[half] = add(own, kernel, 1 + half, N, NULL);
    }
    int *mapped = MADE(clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                          sizeof memory, 2, last, NULL, &status));
    SAME(mapped, memory);
    for (int i = 0; i < N; i++) {
        SAME(memory[0][i], i + ROUNDS);
        SAME(memory[1][i], i + 2 * ROUNDS);
        memory[0][i] = 100 + i;
    }
    OK(clEnqueueUnmapMemObject(queue, whole, mapped, NO_EVENTS));
    expect_ramp(queue, whole, 100);
}

static cl_program from_binary(const unsigned char *binary, size_t size, cl_int expected)
{
    cl_int verdict;
    cl_program program =
        MADE(clCreateProgramWithBinary(context, 1, &device, &size, &binary, &verdict, &status));
    SAME(verdict, expected);
    SAME(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), expected);
    return program;
}

static void expect_refusal(const unsigned char *binary, size_t size, const char *reason)
{
    char log[256];
    cl_program program = from_binary(binary, size, CL_INVALID_BINARY);
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    SAME(strstr(log, reason) != NULL, 1);
    GIVES(clCreateKernel(program, "add", &status), CL_INVALID_PROGRAM_EXECUTABLE);
}

void binaries(void)
{
    cl_program program = build(SOURCE);
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_mem buffer = ramp();
    add(queue, kernel_of(from_binary(binary, size, CL_SUCCESS), "add", buffer), 3, N, NULL);
    expect_ramp(queue, buffer, 3);

    expect_refusal(binary, size - 1, "damaged or cut short");
    binary[size / 2] ^= 1;
    expect_refusal(binary, size, "damaged or cut short");
    expect_refusal((const unsigned char *)SOURCE, sizeof SOURCE, "not a program binary");
}

void pipes(void)
{
    cl_program program = build(
        "kernel void put(global int *from, write_only pipe int p) {"
        "    for (int i = 0; i < 64; i++) while (write_pipe(p, &from[i])); }"
        "kernel void get(global int *to, read_only pipe int p) {"
        "    for (int i = 0, v; i < 64; i++) { while (read_pipe(p, &v)); to[i] = v + 7; } }");
    GIVES(clCreatePipe(context, 0, 4, 0, NULL, &status), CL_INVALID_PIPE_SIZE);
    cl_mem fifo = MADE(clCreatePipe(context, 0, sizeof(int), 4, NULL, &status)), out = ramp();
    SAME(INFO(cl_uint, clGetPipeInfo, fifo, CL_PIPE_MAX_PACKETS), 4);
    SAME(INFO(cl_mem_object_type, clGetMemObjectInfo, fifo, CL_MEM_TYPE), CL_MEM_OBJECT_PIPE);
    SAME(clGetPipeInfo(out, CL_PIPE_PACKET_SIZE, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    cl_kernel put = kernel_of(program, "put", ramp()), get = kernel_of(program, "get", out);
    SAME(clSetKernelArg(put, 1, sizeof out, &out), CL_INVALID_MEM_OBJECT);
    ARGUMENT(put, 1, fifo);
    ARGUMENT(get, 1, fifo);
    OK(clEnqueueTask(queue, get, NO_EVENTS));
    OK(clEnqueueTask(new_queue(device), put, NO_EVENTS));
    OK(clReleaseMemObject(fifo));
    expect_ramp(queue, out, 7);
}

static void add_on_each(cl_uint count, const cl_device_id *devices)
{
    open_context(count, devices);
    cl_mem buffer = ramp();
    cl_kernel kernel = kernel_of(build(SOURCE), "add", buffer);
    cl_event last = NULL;
    for (cl_uint i = 0; i < count; i++)
        last = add(new_queue(devices[i]), kernel, 1, N, last);
    OK(clWaitForEvents(1, &last));
    expect_ramp(queue, buffer, count);
}

void devices_and_sub_devices(void)
{
    cl_device_id roots[3], parts[2];
    cl_uint count;
    size_t size;
    cl_program narrow = build(SOURCE);
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 3, roots, &count));
    SAME(count, 2);
    GIVES(clCreateCommandQueue(context, roots[1], 0, &status), CL_INVALID_DEVICE);
    SAME(clGetProgramBuildInfo(narrow, roots[1], CL_PROGRAM_BUILD_LOG, 0, NULL, &size), CL_INVALID_DEVICE);
    add_on_each(2, roots);

    cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 3, 0, 0};
    SAME(clCreateSubDevices(roots[1], counts, 1, parts, NULL), CL_INVALID_VALUE);
    OK(clCreateSubDevices(roots[1], counts, 2, parts, &count));
    SAME(count, 2);
    SAME(INFO(cl_uint, clGetDeviceInfo, parts[1], CL_DEVICE_MAX_COMPUTE_UNITS), 3);
    SAME(INFO(cl_device_id, clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), roots[1]);
    OK(clRetainDevice(parts[0]));
    SAME(INFO(cl_uint, clGetDeviceInfo, parts[0], CL_DEVICE_REFERENCE_COUNT), 2);
    add_on_each(2, parts);

    OK(clCreateSubDevices(roots[0], counts, 2, parts, NULL));
    OK(clReleaseDevice(parts[0]));
    SAME(clRetainDevice(parts[0]), CL_INVALID_DEVICE);
}

void child_of_a_fork_gets_its_own_server(void)
{
    cl_mem buffer = ramp();
    pid_t child = fork();
    if (child == 0) {
        start();
        expect_ramp(queue, ramp(), 0);
        exit(0);
    }
    int result;
    SAME(waitpid(child, &result, 0), child);
    SAME(result, 0);
    expect_ramp(queue, buffer, 0);
}
