#include <dlfcn.h>

#include <memory>

#include "support/system.hpp"

namespace flaky {
namespace {

/// Any CoreFoundation or Security object.
using Object = const void*;

/// Loads a symbol at run time, since the cross compiler cannot ship Apple's frameworks.
template <class Function>
Function* from_framework(const std::string& framework, const char* name) {
  const std::string path = "/System/Library/Frameworks/" + framework + ".framework/" + framework;
  void* const library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return reinterpret_cast<Function*>(library == nullptr ? nullptr : ::dlsym(library, name));
}

}  // namespace

bool system_trusts(const std::vector<std::string>& certificates, const std::string& host) {
  const std::string core = "CoreFoundation";
  const std::string security = "Security";
  auto* const release = from_framework<void(Object)>(core, "CFRelease");
  auto* const make_data = from_framework<Object(Object, const char*, long)>(core, "CFDataCreate");
  auto* const make_text =
      from_framework<Object(Object, const char*, std::uint32_t)>(core, "CFStringCreateWithCString");
  auto* const make_array =
      from_framework<Object(Object, const Object*, long, const void*)>(core, "CFArrayCreate");
  const void* const retaining = from_framework<const void>(core, "kCFTypeArrayCallBacks");
  auto* const make_certificate =
      from_framework<Object(Object, Object)>(security, "SecCertificateCreateWithData");
  auto* const make_policy =
      from_framework<Object(unsigned char, Object)>(security, "SecPolicyCreateSSL");
  auto* const make_trust = from_framework<std::int32_t(Object, Object, Object*)>(
      security, "SecTrustCreateWithCertificates");
  auto* const evaluate =
      from_framework<bool(Object, Object*)>(security, "SecTrustEvaluateWithError");
  if (!release || !make_data || !make_text || !make_array || !retaining || !make_certificate ||
      !make_policy || !make_trust || !evaluate)
    return false;

  std::vector<std::unique_ptr<const void, void (*)(Object)>> made;
  const auto owned = [&](Object object) { return made.emplace_back(object, release).get(); };
  std::vector<Object> chain;
  for (const std::string& one : certificates) {
    const Object data = owned(make_data(nullptr, one.data(), std::ssize(one)));
    chain.push_back(data == nullptr ? nullptr : owned(make_certificate(nullptr, data)));
    if (chain.back() == nullptr) return false;
  }
  constexpr std::uint32_t kUtf8 = 0x0800'0100;
  const Object name = owned(make_text(nullptr, host.c_str(), kUtf8));
  const Object policy = owned(make_policy(1, name));
  const Object sent = owned(make_array(nullptr, chain.data(), std::ssize(chain), retaining));
  Object trust = nullptr;
  return name != nullptr && policy != nullptr && sent != nullptr &&
         make_trust(sent, policy, &trust) == 0 && evaluate(owned(trust), nullptr);
}

}  // namespace flaky
