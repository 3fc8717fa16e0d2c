// A profiler that writes the NVTX ranges it receives into `ranges`, as "[name]".
#include <nvtx3/nvToolsExt.h>

#include <string>
#include <utility>

extern "C" {

std::string ranges;

static int push(const char* name) {
  (ranges += '[') += name;
  return 0;
}
static int pop() {
  ranges += ']';
  return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  const auto* version = static_cast<const NvtxExportTableVersionInfo*>(get(NVTX_ETID_VERSIONINFO));
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get(NVTX_ETID_CALLBACKS));
  if (version->struct_size != sizeof *version || callbacks->struct_size != sizeof *callbacks) {
    return 0;
  }
  version->SetInjectionNvtxVersion(NVTX_VERSION);

  // Profilers fill every place of every module.
  using Module = std::pair<NvtxCallbackModule, unsigned>;
  NvtxFunctionTable table = nullptr;
  for (const auto& [module, expected] : {Module{NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_SIZE},
                                         Module{NVTX_CB_MODULE_OPENCL, NVTX_CBID_OPENCL_SIZE},
                                         Module{NVTX_CB_MODULE_CUDART, NVTX_CBID_CUDART_SIZE},
                                         Module{NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_SIZE},
                                         Module{NVTX_CB_MODULE_SYNC, NVTX_CBID_SYNC_SIZE},
                                         Module{NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_SIZE}}) {
    unsigned size = 0;
    if (callbacks->GetModuleFunctionTable(module, &table, &size) == 0 || size != expected) return 0;
    for (unsigned i = 1; i < size; ++i) *table[i] = [] {};
  }
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

}  // extern "C"
