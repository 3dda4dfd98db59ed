from dataclasses import dataclass

from triton._C.libtriton import ir, passes
from triton.backends.compiler import BaseBackend


@dataclass(frozen=True)
class XPUOptions:
    num_warps: int = 4
    num_ctas: int = 1
    num_stages: int = 2
    grf_mode: str = "default"
    debug: bool = False
    sanitize_overflow: bool = False
    instrumentation_mode: str = ""
    backend_name: str = "intel"
    ir_override: str = None

    def hash(self):
        return repr(self)


class XPUBackend(BaseBackend):
    binary_ext = "spv"

    @staticmethod
    def supports_target(target):
        return target.backend == "xpu"

    def hash(self):
        return "standin"

    def parse_options(self, options):
        return XPUOptions(**{k: v for k, v in options.items() if k in XPUOptions.__annotations__})

    def load_dialects(self, context):
        pass

    def get_module_map(self):
        return {}

    def get_codegen_implementation(self, options):
        return {}

    def pack_metadata(self, metadata):
        return metadata

    def add_stages(self, stages, options, language):
        def make_ttir(module, metadata):
            manager = ir.pass_manager(module.context)
            passes.common.add_inliner(manager)
            manager.run(module, "make_ttir")
            metadata.update(name=module.get_entry_func_name(), shared=0)
            return module

        stages["ttir"] = make_ttir
        stages["llir"] = lambda module, metadata: f"kernel {metadata['name']}\n{module}"
        stages["spv"] = lambda text, metadata: text.encode()
