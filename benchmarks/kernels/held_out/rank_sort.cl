kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void rank_sort(global short *keys)
{
    local short tile[64];
    int me = get_local_id(0), rank = 0;
    short key = tile[me] = keys[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 0; other < 64; other++)
        rank += tile[other] < key || (tile[other] == key && other < me);
    keys[get_group_id(0) * 64 + rank] = key;
}
