#include "spec/model_folder.h"

#include "spec/document.h"

#include <fnmatch.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *coefficients_in(struct document *document, const char *folder, const char *name)
{
    for (int i = 0; RESULT_FORMAT_NAMES[i]; i++) {
        const char *path =
            document_string(document, "%s/%s.%s", folder, name, RESULT_FORMAT_NAMES[i]);
        if (!access(path, F_OK))
            return path;
    }
    return NULL;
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
    const char *name = spec->job == JOB_QR ? "solution" : "coefficients";
    const char *own = coefficients_in(document, folder, name);
    if (own && (is_folder || !fnmatch("/@(*.json|@(log|statistics|validation|labelled_*).csv|@("
                                      "fitted|residuals|dropped_rows).*)",
                                      slash, FNM_EXTMATCH)))
        spec->coefficients.path = own;
    /* Beside the model's own coefficients, any others are not its. */
    else if (own && fnmatch(document_string(document, "/%s.*", name), slash, 0))
        return;
    if (access(model, F_OK))
        return;
    spec->model = model;
    /* The job explains a damaged file. */
    document->model = json_load_file(model, 0, NULL);
    spec->matrix.trained = json_object_get(document->model, "input");
}
