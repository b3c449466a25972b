/* Scenarios whose output, or whose end, is for the test to judge. */

#include "client.h"

void printing(void)
{
    cl_kernel kernel = kernel_of(build(SOURCE), "greet", ramp());
    printf("before\n");
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clFinish(queue));
    printf("after\n");
}

void fault_is_noticed(void)
{
    cl_mem buffer = ramp();
    cl_event event = add(queue, kernel_of(build(SOURCE), "add", buffer), 1, 10 * N, NULL);
    SAME(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    SAME(INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_OUT_OF_RESOURCES);
    expect_ramp(queue, buffer, 0);
}

void fault_is_ignored(void) { add(queue, kernel_of(build(SOURCE), "add", ramp()), 1, 10 * N, NULL); }

void slight_overrun(void)
{
    cl_mem buffer = ramp();
    cl_kernel kernel = kernel_of(build(SOURCE), "add", buffer);
    add(queue, kernel, 1, N + 3, NULL);
    add(queue, kernel, 1, N + 3, NULL);
    expect_ramp(queue, buffer, 2);
}

void unusable_pointer(void)
{
    cl_mem buffer = ramp();
    void *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    SAME(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, closed, NO_EVENTS), CL_OUT_OF_RESOURCES);
    GIVES(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, closed, &status), CL_OUT_OF_RESOURCES);
    expect_ramp(queue, buffer, 0);
}

static sem_t told;

static void CL_CALLBACK announce(cl_event event, cl_int reached, void *unused)
{
    printf("status %d\n", reached);
    fflush(stdout);
    sem_post(&told);
}

/* It prints "status 1" once the kernel runs, and goes on only if the server is killed. */
void endless_wait(void)
{
    int zeros[2] = {0};
    cl_mem flags = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status));
    cl_event event;
    sem_init(&told, 0, 0);
    OK(clEnqueueTask(queue, kernel_of(build(SOURCE), "spin", flags), 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, announce, NULL));
    OK(clSetEventCallback(event, CL_RUNNING, announce, NULL));
    SAME(clFinish(queue), CL_OUT_OF_RESOURCES);
    GIVES(clCreateBuffer(context, 0, 4, NULL, &status), CL_OUT_OF_RESOURCES);
    OK(sem_wait(&told) || sem_wait(&told));
}
