kernel void search(global const int *sorted, int count, global int *keys)
{
    int key = keys[get_global_id(0)], low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    keys[get_global_id(0)] = low;
}
