#include "spec/model_folder.h"

#include "base/sizes.h"
#include "spec/document.h"
#include "spec/input.h"

#include <fnmatch.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *coefficients_in(struct document *document, const char *folder)
{
    static const char *const extensions[] = {"npy", "mtx", "csv"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        const char *path = document_string(document, "%s/coefficients.%s", folder, extensions[i]);
        if (!access(path, F_OK))
            return path;
    }
    return NULL;
}

/* The job explains a damaged file. */
static void note_training(struct input_spec *matrix, const char *path)
{
    json_t *model = json_load_file(path, 0, NULL);
    const char *format;
    int base;
    if (!json_unpack(model, "{s:{s:s, s:i}}", "input", "format", &format, "index_base", &base))
        for (int i = 0; input_format_names[i]; i++)
            if (!strcmp(format, input_format_names[i])) {
                matrix->trained.format = i;
                matrix->trained.one_based = base ? STATED_YES : STATED_NO;
            }
    json_decref(model);
}

void model_folder_find(struct spec *spec, struct document *document)
{
    const char *path = spec->coefficients.path, *slash = path ? strrchr(path, '/') : NULL;
    struct stat about;
    if (!slash || stat(path, &about))
        return;
    bool is_folder = S_ISDIR(about.st_mode);
    const char *folder =
        is_folder ? path : document_string(document, "%.*s", (int)(slash - path), path);
    const char *model = document_string(document, "%s/model.json", folder);
    const char *own = coefficients_in(document, folder);
    if (own && (is_folder || !fnmatch("/@(*.json|log.csv)", slash, FNM_EXTMATCH)))
        spec->coefficients.path = own;
    /* Beside the model's own coefficients, any others are not its. */
    else if (own && fnmatch("/coefficients.*", slash, 0))
        return;
    if (access(model, F_OK))
        return;
    spec->model = model;
    note_training(&spec->matrix, model);
}
