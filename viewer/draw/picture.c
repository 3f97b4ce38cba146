#include "draw/picture.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <inttypes.h>
#include <math.h>
#include <png.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/output.h"

enum format { FORMAT_PNG, FORMAT_SVG, FORMAT_PDF, FORMAT_COUNT };

struct picture_tooltips {
    FILE *stream;
    double scale;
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

static cairo_status_t keep_bytes(void *text, const unsigned char *bytes, unsigned int size)
{
    g_string_append_len(text, (const char *)bytes, size);
    return CAIRO_STATUS_SUCCESS;
}

void picture_add_tooltip(struct picture_tooltips *tooltips, struct rect rect, const char *text)
{
    g_autofree char *escaped = escape_for_xml(text);
    const int64_t x = llround(rect.x * tooltips->scale), y = llround(rect.y * tooltips->scale);

    fprintf(tooltips->stream,
            "<rect x=\"%" PRId64 "\" y=\"%" PRId64 "\" width=\"%lld\" height=\"%lld\" "
            "fill-opacity=\"0\"><title>%s</title></rect>\n",
            x, y, llround((rect.x + rect.w) * tooltips->scale) - x,
            llround((rect.y + rect.h) * tooltips->scale) - y, escaped);
}

/* Copies what cairo made. The mark goes after the first line, which is the XML declaration, and
 * the tooltips go on top of everything, just before the closing tag. */
static cairo_status_t write_svg(const struct picture *picture, const GString *svg, FILE *stream)
{
    const char *body = strchr(svg->str, '\n'), *closing = g_strrstr(svg->str, "</svg>");

    if (body == NULL || closing == NULL || closing < body)
        return CAIRO_STATUS_WRITE_ERROR;
    fwrite(svg->str, 1, (size_t)(body - svg->str), stream);
    fputs("\n<!-- " OUTPUT_MARK " -->", stream);
    fwrite(body, 1, (size_t)(closing - body), stream);
    if (picture->add_tooltips != NULL)
        picture->add_tooltips(picture->user, &(struct picture_tooltips){stream, picture->scale});
    fputs(closing, stream);
    return CAIRO_STATUS_SUCCESS;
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

static cairo_surface_t *create_surface(const struct picture *picture, enum format format,
                                       FILE *stream, GString *svg)
{
    const double width = round(picture->width * picture->scale),
                 height = round(picture->height * picture->scale);

    if (format == FORMAT_PNG)
        return cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    if (format == FORMAT_PDF) {
        cairo_surface_t *pdf =
            cairo_pdf_surface_create_for_stream(write_bytes, stream, width, height);
        cairo_pdf_surface_restrict_to_version(pdf,
                                              CAIRO_PDF_VERSION_1_4); /* leaves metadata plain */
        cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_CREATOR, OUTPUT_MARK);
        return pdf;
    }
    cairo_surface_t *surface = cairo_svg_surface_create_for_stream(keep_bytes, svg, width, height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    return surface;
}

bool picture_save(const struct picture *picture, const char *path, GError **error)
{
    const struct output_rules rules = {.recognizes = output_has_mark, .inputs = picture->inputs};
    struct output *output =
        picture_check_path(path, error) ? output_create(path, &rules, error) : NULL;
    if (output == NULL)
        return false;

    const enum format format = format_of(path);
    g_autoptr(GString) svg = g_string_new(NULL);
    cairo_surface_t *surface = create_surface(picture, format, output_stream(output), svg);
    cairo_status_t status = cairo_surface_status(surface);
    g_autofree struct canvas *canvas = g_new0(struct canvas, 1);
    if (status == CAIRO_STATUS_SUCCESS) {
        picture->draw(picture->user, canvas, picture, surface);
        if (format == FORMAT_PNG)
            status = write_png(surface, output_stream(output));
        cairo_surface_finish(surface);
        status = status == CAIRO_STATUS_SUCCESS ? cairo_surface_status(surface) : status;
    }
    if (status == CAIRO_STATUS_SUCCESS && format == FORMAT_SVG)
        status = write_svg(picture, svg, output_stream(output));
    cairo_surface_destroy(surface);
    canvas_finish(canvas);

    const bool saved =
        status == CAIRO_STATUS_SUCCESS
            ? output_commit(output, error)
            : error_set(error, ERROR_FAILED, "%s: %s", path, cairo_status_to_string(status));
    output_destroy(output);
    return saved;
}
