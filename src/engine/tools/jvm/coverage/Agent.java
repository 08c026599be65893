package sprag;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Starts the weaver in a class loader of its own, so that its ASM never meets the project's. */
public final class Agent {
    private static final String INTERNAL_ASM = "jdk.internal.org.objectweb.asm";

    private Agent() {}

    public static void premain(String sourceList, Instrumentation instrumentation) throws Exception {
        // A JVM that a test has started with an environment of its own.
        if (System.getenv("SPRAG_ROOT") == null) {
            return;
        }
        URL jar = Agent.class.getProtectionDomain().getCodeSource().getLocation();
        URL[] path = {jar.toURI().resolve("weaver/").toURL(), jar.toURI().resolve("asm.jar").toURL()};
        ClassLoader loader = new URLClassLoader(path, new OnlySprag());
        Module base = Object.class.getModule();
        if (base.getPackages().contains(INTERNAL_ASM)) {
            Map<String, Set<Module>> exports = Map.of(INTERNAL_ASM, Set.of(loader.getUnnamedModule()));
            instrumentation.redefineModule(base, Set.of(), exports, Map.of(), Set.of(), Map.of());
        }
        List<String> sources = Files.readAllLines(Path.of(sourceList));
        Object weaver = loader.loadClass("sprag.Weaver").getConstructor(List.class).newInstance(sources);
        instrumentation.addTransformer((ClassFileTransformer) weaver);
    }

    /** Offers the JDK and the probes, but nothing else from the class path. */
    private static final class OnlySprag extends ClassLoader {
        OnlySprag() {
            super(ClassLoader.getPlatformClassLoader());
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (name.startsWith("sprag.Probes")) {
                return Agent.class.getClassLoader().loadClass(name);
            }
            throw new ClassNotFoundException(name);
        }
    }
}
