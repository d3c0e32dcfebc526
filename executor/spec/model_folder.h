/* A trained model is a folder: coefficients.*, and model.json, which says how to use them. */
#ifndef MATFIT_SPEC_MODEL_FOLDER_H
#define MATFIT_SPEC_MODEL_FOLDER_H

#include "spec/spec.h"

/* If inputs.coefficients is such a folder, or a file of the model in it, points it at the
 * coefficients, sets spec->model, and notes for inputs.X how the training set was read. */
void model_folder_find(struct spec *spec, struct document *document);

#endif
