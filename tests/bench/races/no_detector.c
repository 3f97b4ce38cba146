/* Does nothing with the instrumentation's calls. No detector that is called can be quicker. */
#define IGNORE(name)                                                                               \
    void __tsan_##name(void);                                                                      \
    void __tsan_##name(void)                                                                       \
    {                                                                                              \
    }
#define IGNORE_SIZE(size)                                                                          \
    IGNORE(read##size)                                                                             \
    IGNORE(write##size) IGNORE(unaligned_read##size) IGNORE(unaligned_write##size)

IGNORE(func_entry)
IGNORE(func_exit)
IGNORE_SIZE(1)
IGNORE_SIZE(2)
IGNORE_SIZE(4)
IGNORE_SIZE(8)
IGNORE_SIZE(16)
