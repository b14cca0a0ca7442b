#include "sandbox/tool_result.h"

void tool_result_release(struct tool_result *outcome)
{
    json_decref(outcome->result);
    json_decref(outcome->changes);
    json_decref(outcome->git);
    json_decref(outcome->dropped);
    json_decref(outcome->hosts);
    string_list_release(&outcome->layers);
    *outcome = (struct tool_result){0};
}
