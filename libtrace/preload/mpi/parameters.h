/* The type of each argument that calls.def names. A row then lists only its arguments, and
 * PARAMETERS(arguments) declares them. COUNT and PLACE are wider in the large-count functions. */
#ifndef EMBER_PRELOAD_MPI_PARAMETERS_H
#define EMBER_PRELOAD_MPI_PARAMETERS_H

/* Buffers, and the amounts in them. */
#define TYPE_OF_out const void *
#define TYPE_OF_expected const void *
#define TYPE_OF_in void *
#define TYPE_OF_count COUNT
#define TYPE_OF_out_count COUNT
#define TYPE_OF_in_count COUNT
#define TYPE_OF_large_count MPI_Count
#define TYPE_OF_detached_size COUNT *
#define TYPE_OF_out_counts const COUNT *
#define TYPE_OF_in_counts const COUNT *
#define TYPE_OF_unit PLACE
#define TYPE_OF_out_places const PLACE *
#define TYPE_OF_in_places const PLACE *
#define TYPE_OF_size MPI_Aint
#define TYPE_OF_place MPI_Aint
#define TYPE_OF_out_offsets const MPI_Aint *
#define TYPE_OF_in_offsets const MPI_Aint *
#define TYPE_OF_offset MPI_Offset
#define TYPE_OF_position MPI_Offset *
#define TYPE_OF_type MPI_Datatype
#define TYPE_OF_out_type MPI_Datatype
#define TYPE_OF_in_type MPI_Datatype
#define TYPE_OF_out_types const MPI_Datatype *
#define TYPE_OF_in_types const MPI_Datatype *

/* Handles. One whose name starts with "new" is set by the call. */
#define TYPE_OF_comm MPI_Comm
#define TYPE_OF_bridge MPI_Comm
#define TYPE_OF_new_comm MPI_Comm *
#define TYPE_OF_window MPI_Win
#define TYPE_OF_new_window MPI_Win *
#define TYPE_OF_file MPI_File
#define TYPE_OF_new_file MPI_File *
#define TYPE_OF_session MPI_Session
#define TYPE_OF_new_session MPI_Session *
#define TYPE_OF_group MPI_Group
#define TYPE_OF_other_group MPI_Group
#define TYPE_OF_info MPI_Info
#define TYPE_OF_infos const MPI_Info *
#define TYPE_OF_op MPI_Op
#define TYPE_OF_handler MPI_Errhandler
#define TYPE_OF_handle MPI_Request
#define TYPE_OF_request MPI_Request *
#define TYPE_OF_message MPI_Message *
#define TYPE_OF_status MPI_Status *

/* Numbers. */
#define TYPE_OF_rank int
#define TYPE_OF_root int
#define TYPE_OF_source int
#define TYPE_OF_destination int
#define TYPE_OF_tag int
#define TYPE_OF_out_tag int
#define TYPE_OF_kind int
#define TYPE_OF_mode int
#define TYPE_OF_number int
#define TYPE_OF_out_number int
#define TYPE_OF_first int
#define TYPE_OF_last int
#define TYPE_OF_descriptor int
#define TYPE_OF_found int *
#define TYPE_OF_indexes int *
#define TYPE_OF_errors int *
#define TYPE_OF_argc int *
#define TYPE_OF_sizes const int *
#define TYPE_OF_choices const int *
#define TYPE_OF_sources const int *
#define TYPE_OF_destinations const int *
#define TYPE_OF_weights const int *
#define TYPE_OF_out_weights const int *

/* Texts. */
#define TYPE_OF_name const char *
#define TYPE_OF_text char *
#define TYPE_OF_words char **
#define TYPE_OF_word_lists char ***
#define TYPE_OF_argv char ***

#define DECLARE_1(name) TYPE_OF_##name name
#define DECLARE_2(name, ...) DECLARE_1(name), DECLARE_1(__VA_ARGS__)
#define DECLARE_3(name, ...) DECLARE_1(name), DECLARE_2(__VA_ARGS__)
#define DECLARE_4(name, ...) DECLARE_1(name), DECLARE_3(__VA_ARGS__)
#define DECLARE_5(name, ...) DECLARE_1(name), DECLARE_4(__VA_ARGS__)
#define DECLARE_6(name, ...) DECLARE_1(name), DECLARE_5(__VA_ARGS__)
#define DECLARE_7(name, ...) DECLARE_1(name), DECLARE_6(__VA_ARGS__)
#define DECLARE_8(name, ...) DECLARE_1(name), DECLARE_7(__VA_ARGS__)
#define DECLARE_9(name, ...) DECLARE_1(name), DECLARE_8(__VA_ARGS__)
#define DECLARE_10(name, ...) DECLARE_1(name), DECLARE_9(__VA_ARGS__)
#define DECLARE_11(name, ...) DECLARE_1(name), DECLARE_10(__VA_ARGS__)
#define DECLARE_12(name, ...) DECLARE_1(name), DECLARE_11(__VA_ARGS__)
#define DECLARE_13(name, ...) DECLARE_1(name), DECLARE_12(__VA_ARGS__)
#define DECLARE_FOR(a, b, c, d, e, f, g, h, i, j, k, l, m, how_many, ...) DECLARE_##how_many

#define PARAMETERS(...)                                                                            \
    (DECLARE_FOR(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, )(__VA_ARGS__))

#endif
