// Offsets in a batch of images, stored as NCHW or channels-last.
#pragma once

#include <kiln/device/types.h>

namespace kiln {

enum class image_layout { nchw, channels_last };

template <class Index>
struct image_shape {
  Index channels, height, width;

  /// Where element (n, c, h, w) lies, in elements.
  KILN_HOST_DEVICE constexpr Index offset(image_layout layout, Index n, Index c, Index h,
                                          Index w) const {
    return layout == image_layout::nchw ? ((n * channels + c) * height + h) * width + w
                                        : ((n * height + h) * width + w) * channels + c;
  }
};

}  // namespace kiln
