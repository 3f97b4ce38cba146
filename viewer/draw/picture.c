/* Saves a drawing as a PNG, SVG or PDF file. */
#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <png.h>
#include <zlib.h>

#include "base/output.h"
#include "draw/draw.h"

enum format { FORMAT_PNG, FORMAT_SVG, FORMAT_PDF, FORMAT_COUNT };

struct svg_sink {
    FILE *stream;
    bool is_marked;
};

static enum format format_of(const char *path)
{
    static const char *const endings[FORMAT_COUNT] = {".png", ".svg", ".pdf"};
    const char *ending = strrchr(path, '.');
    enum format format = 0;

    while (format < FORMAT_COUNT && (ending == NULL || strcasecmp(ending, endings[format]) != 0))
        format++;
    return format;
}

bool picture_check_path(const char *path, GError **error)
{
    return format_of(path) != FORMAT_COUNT ||
           error_set(error, ERROR_USAGE, "%s: a picture's name must end in .png, .svg or .pdf",
                     path);
}

/* A write error stays in the stream, for output_commit() to name. */
static cairo_status_t write_bytes(void *stream, const unsigned char *bytes, unsigned int size)
{
    fwrite(bytes, 1, size, stream);
    return CAIRO_STATUS_SUCCESS;
}

/* Puts the mark after the first line, which is the XML declaration. */
static cairo_status_t write_svg_bytes(void *user, const unsigned char *bytes, unsigned int size)
{
    struct svg_sink *sink = user;
    const unsigned char *line_end = sink->is_marked ? NULL : memchr(bytes, '\n', size);
    const unsigned int before = line_end != NULL ? (unsigned int)(line_end + 1 - bytes) : 0;

    if (line_end != NULL) {
        write_bytes(sink->stream, bytes, before);
        fputs("<!-- " OUTPUT_MARK " -->\n", sink->stream);
        sink->is_marked = true;
    }
    return write_bytes(sink->stream, bytes + before, size - before);
}

/* Puts the mark in a text chunk after the PNG's header, which libpng's simple interface cannot. */
static void write_marked_png(const char *png, size_t size_bytes, FILE *stream)
{
    enum { HEADER_BYTES = 33, TYPE_BYTES = 4 };
    static const char chunk[] = "tEXtComment\0" OUTPUT_MARK;
    const uint32_t length = GUINT32_TO_BE(sizeof chunk - 1 - TYPE_BYTES);
    const uint32_t checksum =
        GUINT32_TO_BE((uint32_t)crc32(0, (const Bytef *)chunk, sizeof chunk - 1));

    fwrite(png, 1, HEADER_BYTES, stream);
    fwrite(&length, sizeof length, 1, stream);
    fwrite(chunk, 1, sizeof chunk - 1, stream);
    fwrite(&checksum, sizeof checksum, 1, stream);
    fwrite(png + HEADER_BYTES, 1, size_bytes - HEADER_BYTES, stream);
}

/* Cairo's own PNG writer is slower than drawing ten million events, so this calls libpng. It packs
 * the pixels in place, which destroys the image. */
static cairo_status_t write_png(cairo_surface_t *surface, FILE *stream)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (uint32_t)cairo_image_surface_get_width(surface),
                       .height = (uint32_t)cairo_image_surface_get_height(surface),
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    uint8_t *bytes = cairo_image_surface_get_data(surface);

    cairo_surface_flush(surface);
    for (size_t i = 0; i < (size_t)image.width * image.height; i++) {
        uint32_t pixel;

        memcpy(&pixel, bytes + i * sizeof pixel, sizeof pixel);
        bytes[3 * i] = (uint8_t)(pixel >> 16);
        bytes[3 * i + 1] = (uint8_t)(pixel >> 8);
        bytes[3 * i + 2] = (uint8_t)pixel;
    }
    png_alloc_size_t size_bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree char *png = g_malloc(size_bytes);
    if (!png_image_write_to_memory(&image, png, &size_bytes, 0, bytes, 0, NULL))
        return CAIRO_STATUS_PNG_ERROR;
    write_marked_png(png, size_bytes, stream);
    return CAIRO_STATUS_SUCCESS;
}

static cairo_surface_t *create_surface(const struct view *view, enum format format,
                                       struct svg_sink *sink)
{
    const double width = round(view->width * view->scale),
                 height = round(view->height * view->scale);

    if (format == FORMAT_PNG)
        return cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    if (format == FORMAT_PDF) {
        cairo_surface_t *pdf =
            cairo_pdf_surface_create_for_stream(write_bytes, sink->stream, width, height);
        cairo_pdf_surface_restrict_to_version(pdf,
                                              CAIRO_PDF_VERSION_1_4); /* leaves metadata plain */
        cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_CREATOR, OUTPUT_MARK);
        return pdf;
    }
    cairo_surface_t *surface =
        cairo_svg_surface_create_for_stream(write_svg_bytes, sink, width, height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    return surface;
}

/* A window draws what has been decoded so far, but a picture must be final. So this draws with
 * viewports that wait for their chunks, and then restores the view. */
static void draw(struct view *view, struct canvas *canvas, cairo_surface_t *surface)
{
    const bool was_picture = view->is_picture;
    const double scroll = view->scroll;
    struct viewport viewports[MAX_DOCUMENTS];
    const uint32_t count = view->document_count;

    for (uint32_t i = 0; i < count; i++) {
        struct document *document = view->documents[i];
        viewports[i] = document->viewport;
        viewport_init(&document->viewport, document->loaded->metadata, viewports[i].index, NULL,
                      NULL);
    }
    view->is_picture = true;
    view_lay_out(view);
    view_draw(view, canvas, surface);
    for (uint32_t i = 0; i < count; i++) {
        viewport_finish(&view->documents[i]->viewport);
        view->documents[i]->viewport = viewports[i];
    }
    view->is_picture = was_picture;
    view->scroll = scroll;
    view_lay_out(view);
}

bool picture_save(struct view *view, const char *path, GError **error)
{
    const char *inputs[MAX_DOCUMENTS + 1] = {0};
    for (uint32_t i = 0; i < view->document_count; i++)
        inputs[i] = view->documents[i]->path;
    const struct output_rules rules = {.recognizes = output_has_mark, .inputs = inputs};
    struct output *output =
        picture_check_path(path, error) ? output_create(path, &rules, error) : NULL;
    if (output == NULL)
        return false;

    const enum format format = format_of(path);
    struct svg_sink sink = {.stream = output_stream(output)};
    cairo_surface_t *surface = create_surface(view, format, &sink);
    cairo_status_t status = cairo_surface_status(surface);
    g_autofree struct canvas *canvas = g_new0(struct canvas, 1);
    if (status == CAIRO_STATUS_SUCCESS) {
        draw(view, canvas, surface);
        if (format == FORMAT_PNG)
            status = write_png(surface, output_stream(output));
        cairo_surface_finish(surface);
        status = status == CAIRO_STATUS_SUCCESS ? cairo_surface_status(surface) : status;
    }
    cairo_surface_destroy(surface);
    canvas_finish(canvas);

    const bool saved =
        status == CAIRO_STATUS_SUCCESS
            ? output_commit(output, error)
            : error_set(error, ERROR_FAILED, "%s: %s", path, cairo_status_to_string(status));
    output_destroy(output);
    return saved;
}
