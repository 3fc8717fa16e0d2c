#include "kiln/cache/key.hpp"

namespace kiln {

Digest request_digest(const Source& source, const Target& target) {
  return DigestBuilder().add(digest_of(source)).add(target.name()).finish();
}

}  // namespace kiln
