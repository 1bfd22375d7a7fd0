#pragma once

#include <functional>
#include <string>
#include <string_view>

/// A package is a folder of a repository whose tests are named relative to it, so that another
/// package can have tests with the very same names.
namespace flaky {

/// The repository's root, for a test there that has a namesake in a package.
inline constexpr std::string_view kRootPackage = ".";
/// Several packages have the test, and its report does not tell which of them ran it.
inline constexpr std::string_view kUnclearPackage = "?";
/// Starts a package of which only the last folders are known, since there was no checkout.
inline constexpr std::string_view kSomeFolder = "*/";

/// Whether a file of this name makes its folder a package.
bool is_manifest(std::string_view file_name);

/// Whether `path` is `folder` or lies below it. Everything lies below the empty folder.
bool is_within(std::string_view path, std::string_view folder);

/// The nearest folder above `path` that passes; empty for the root, or if none does.
std::string_view nearest_folder(std::string_view path,
                                const std::function<bool(std::string_view)>& passes);

/// `ID [PACKAGE]`.
std::string id_in_package(std::string_view id, std::string_view package);

}  // namespace flaky
