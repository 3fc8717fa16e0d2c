#pragma once

namespace kiln::test {

enum class Form { plain, packed, combined, combined_packed, combined_unmasked, max, min };

}  // namespace kiln::test
