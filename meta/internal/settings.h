// An op and its arguments determine a node's result, which is what the op gives under the default
// settings. Grad mode is the one setting that a node holds.
#pragma once

namespace tensormeta {

// For a body whose answer was changed by a setting that is not at its default. Each composite that
// is running then leaves its children in its place. A factory instead holds its dtype and device.
void NoteSettingRead();

}  // namespace tensormeta
