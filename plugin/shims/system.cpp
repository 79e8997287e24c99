#include "plugin/shims/system.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>

#include <dlfcn.h>

using namespace llvm;

bool inside_clang() { return dlsym(RTLD_DEFAULT, "_ZN5clang19getClangFullVersionB5cxx11Ev"); }

const char *demangled(Arena *arena, const char *symbol) {
  std::string text;
  return nonMicrosoftDemangle(symbol, text) ? arena_printf(arena, "%s", text.c_str()) : symbol;
}

static const char *reason(Arena *arena, std::error_code error) {
  return error ? arena_printf(arena, "%s", error.message().c_str()) : nullptr;
}

const char *write_file(Arena *arena, const char *path, const char *text) {
  std::error_code error = sys::fs::create_directories(sys::path::parent_path(path));
  if (error) return reason(arena, error);
  raw_fd_ostream file(path, error);
  if (error) return reason(arena, error);
  file << text;
  file.close();
  error = file.error();
  file.clear_error();
  return reason(arena, error);
}

static Bytes read_file(Arena *arena, const Twine &path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  StringRef contents = file ? (*file)->getBuffer() : "";
  char *data = ARENA_NEW(arena, char, contents.size() + 1);
  llvm::copy(contents, data);
  return {data, contents.size()};
}

const char *run_tool(Arena *arena, const char *const *command, const char *input, Bytes *output, Bytes *log) {
  *output = *log = {"", 0};
  std::array<SmallString<128>, 3> paths;
  std::array<FileRemover, 3> removers;
  for (auto [path, remover] : zip(paths, removers)) {
    if (std::error_code error = sys::fs::createTemporaryFile("tawa", "", path))
      return arena_printf(arena, "no temporary file: %s", error.message().c_str());
    remover.setFile(path);
  }
  auto &[input_path, output_path, log_path] = paths;
  if (const char *error = write_file(arena, input_path.c_str(), input)) return error;

  SmallVector<StringRef> words;
  for (; *command; command++) words.push_back(*command);
  words.append({input_path, "-o", output_path});
  std::string error;
  int status = sys::ExecuteAndWait(words[0], words, std::nullopt, {"", log_path, log_path}, 0, 0, &error);
  *output = read_file(arena, output_path);
  *log = read_file(arena, log_path);
  if (status > 0) return arena_printf(arena, "exit status %d", status);
  return status ? arena_printf(arena, "%s", error.c_str()) : nullptr;
}
