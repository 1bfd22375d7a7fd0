#include "publish/html_report.hpp"

#include "crypto/base64.hpp"
#include "crypto/sha256.hpp"
#include "render/html.hpp"

namespace flaky::publish {

std::string html_report(Repositories repositories) {
  return render::html(repositories, {.script = base64_encode(sha256_bytes(render::page_script())),
                                     .style = base64_encode(sha256_bytes(render::page_style()))});
}

}  // namespace flaky::publish
