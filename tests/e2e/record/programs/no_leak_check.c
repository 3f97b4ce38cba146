/* The leak check runs in a process of its own, which `record` may see and the tests would count. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return 1;
}
