#include "recorder/sampling/naming.h"

/* Returns the numbers of the frames that one address stands for, innermost first. */
static GArray *name_instruction(struct symbols *symbols, struct ember_stacks *stacks,
                                const struct instruction *instruction)
{
    struct code_address address = instruction->file->identity;
    address.offset = instruction->address;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ember_frame_info));
    if (instruction->named != NULL) {
        g_array_append_vals(frames, instruction->named, 1);
    } else if (instruction->rule != NULL && instruction->rule->is_signal) {
        const ember_frame_info signal_frame = {
            .name = "(signal)", .file = "", .module = address.module, .system = true};
        g_array_append_val(frames, signal_frame);
    } else {
        symbols_name_frames(symbols, &address, frames);
    }
    GArray *const numbers = g_array_sized_new(false, false, sizeof(uint32_t), frames->len);
    for (guint i = 0; i < frames->len; i++) {
        const uint32_t number =
            ember_stacks_add_frame(stacks, &g_array_index(frames, ember_frame_info, i));
        g_array_append_val(numbers, number);
    }
    return numbers;
}

uint32_t naming_add_backtrace(struct symbols *symbols, struct ember_stacks *stacks,
                              const struct backtrace *backtrace)
{
    g_autoptr(GArray) numbers = g_array_sized_new(false, false, sizeof(uint32_t), backtrace->count);
    bool has_users_frame = false;
    for (uint32_t i = 0; i < backtrace->count; i++) {
        struct instruction *const instruction = backtrace->frames[i];
        has_users_frame |= !instruction_is_system(instruction);
        if (has_users_frame && instruction->file->is_preload)
            continue;
        if (instruction->frames == NULL)
            instruction->frames = name_instruction(symbols, stacks, instruction);
        g_array_append_vals(numbers, instruction->frames->data, instruction->frames->len);
    }
    return ember_stacks_add_numbered(stacks, (const uint32_t *)(void *)numbers->data, numbers->len,
                                     backtrace->end);
}
