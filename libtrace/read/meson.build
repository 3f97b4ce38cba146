reader_internal_dep = format_dep
