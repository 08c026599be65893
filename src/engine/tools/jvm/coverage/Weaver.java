package sprag;

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Puts probes into the repository's classes as they load, and into the two through which JUnit announces tests. */
public final class Weaver implements ClassFileTransformer, Opcodes {
    private static final String PROBES = "sprag/Probes";
    /** Each JDK's ASM has a newest version of its interface, which the newest class files need. */
    private static final int API = newestApi();
    private static final Map<String, String> ANNOUNCEMENTS = Map.of(
            "org/junit/runner/notification/RunNotifier.fireTestStarted", "beginTest",
            "org/junit/runner/notification/RunNotifier.fireTestFinished", "endTest",
            "org/junit/platform/launcher/core/ExecutionListenerAdapter.executionStarted", "beginTest",
            "org/junit/platform/launcher/core/ExecutionListenerAdapter.executionFinished", "endTest");

    private final String root;
    /** The repository's source files, by their names. */
    private final Map<String, List<String>> sources = new HashMap<>();

    public Weaver(List<String> paths) throws IOException {
        root = Path.of(System.getenv("SPRAG_ROOT")).toRealPath() + "/";
        for (String path : paths) {
            sources.computeIfAbsent(path.substring(path.lastIndexOf('/') + 1), name -> new ArrayList<>()).add(path);
        }
    }

    private static int newestApi() {
        for (int version = 9; ; version--) {
            try {
                return Opcodes.class.getField("ASM" + version).getInt(null);
            } catch (ReflectiveOperationException older) {
                continue;
            }
        }
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (name == null || domain == null || domain.getCodeSource() == null || domain.getCodeSource().getLocation() == null) {
            return null;
        }
        String location = domain.getCodeSource().getLocation().getPath();
        boolean announces = name.endsWith("/RunNotifier") || name.endsWith("/ExecutionListenerAdapter");
        String origin = URLDecoder.decode(location.replace("+", "%2B"), StandardCharsets.UTF_8);
        if (!announces && !origin.startsWith(root)) {
            return null;
        }
        if (!seesProbes(loader)) {
            Probes.runsUnseen();
            return null;
        }
        ClassReader reader = new ClassReader(bytes);
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
        if (announces) {
            reader.accept(new Announcer(writer, name), 0);
            return writer.toByteArray();
        }
        Marker marker = new Marker(writer, name, origin.substring(root.length()));
        reader.accept(marker, 0);
        if (marker.file == null) {
            return null;
        }
        byte[] woven = writer.toByteArray();
        Probes.define(marker.id, name.replace('/', '.'), marker.file, marker.places);
        return woven;
    }

    private static boolean seesProbes(ClassLoader loader) {
        return loader != null && (loader == Probes.class.getClassLoader() || seesProbes(loader.getParent()));
    }

    private static final class Announcer extends ClassVisitor {
        private final String type;

        Announcer(ClassVisitor next, String type) {
            super(API, next);
            this.type = type;
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
            MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
            String hook = ANNOUNCEMENTS.get(type + "." + name);
            return hook == null ? next : new MethodVisitor(API, next) {
                @Override
                public void visitCode() {
                    super.visitCode();
                    super.visitVarInsn(ALOAD, 1);
                    super.visitMethodInsn(INVOKESTATIC, PROBES, hook, "(Ljava/lang/Object;)V", false);
                }
            };
        }
    }

    private final class Marker extends ClassVisitor {
        private final String type;
        private final String origin;
        private final List<int[]> places = new ArrayList<>();
        private String file;
        private int id;

        Marker(ClassVisitor next, String type, String origin) {
            super(API, next);
            this.type = type;
            this.origin = origin;
        }

        /** Of several files with the name, the one in the class's package and nearest to where it was built. */
        @Override
        public void visitSource(String name, String debug) {
            super.visitSource(name, debug);
            String ending = "/" + type.substring(0, type.lastIndexOf('/') + 1) + name;
            Comparator<String> fit = Comparator.comparing(path -> ("/" + path).endsWith(ending));
            file = sources.getOrDefault(name, List.of()).stream()
                    .filter(path -> !origin.endsWith(".jar") || ("/" + path).endsWith(ending))
                    .max(fit.thenComparing(path -> Arrays.mismatch(path.toCharArray(), origin.toCharArray())))
                    .orElse(null);
            id = file == null ? 0 : Probes.reserve();
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] thrown) {
            MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
            return file == null ? next : new Lines(next, this, name.equals("<clinit>"));
        }
    }

    /** A line's probe waits for its first instruction, since the frame of a jump's target must come before it. */
    private static final class Lines extends MethodVisitor {
        private final Marker marker;
        private final boolean isInitialiser;
        private boolean isDue;
        private int line;

        Lines(MethodVisitor next, Marker marker, boolean isInitialiser) {
            super(API, next);
            this.marker = marker;
            this.isInitialiser = isInitialiser;
        }

        private void call(String name, String descriptor) {
            super.visitMethodInsn(INVOKESTATIC, PROBES, name, descriptor, false);
        }

        private void probe(String name, String descriptor, int... arms) {
            super.visitLdcInsn(marker.id);
            super.visitLdcInsn(marker.places.size());
            call(name, descriptor);
            Arrays.stream(arms).forEach(arm -> marker.places.add(new int[] {line, arm}));
        }

        private void mark() {
            if (isDue) {
                isDue = false;
                probe("hit", "(II)V", Probes.NO_ARM);
            }
        }

        @Override
        public void visitCode() {
            super.visitCode();
            if (isInitialiser) {
                call("beginInitialiser", "()V");
            }
        }

        @Override
        public void visitLineNumber(int number, Label start) {
            super.visitLineNumber(number, start);
            line = number;
            isDue = true;
        }

        @Override
        public void visitInsn(int opcode) {
            mark();
            if (isInitialiser && opcode == RETURN) {
                call("endInitialiser", "()V");
            }
            super.visitInsn(opcode);
        }

        @Override
        public void visitJumpInsn(int opcode, Label target) {
            mark();
            int arm = marker.places.size();
            if (opcode >= IFEQ && opcode <= IF_ICMPLE) {
                super.visitInsn(opcode <= IFLE ? DUP : DUP2);
                if (opcode <= IFLE) {
                    super.visitInsn(ICONST_0);
                }
                super.visitInsn(ICONST_0 + (opcode - IFEQ) % 6 / 2);
                probe("compare", "(IIIII)V", arm, arm + 1);
            } else if (opcode != GOTO && opcode != JSR) {
                super.visitInsn(opcode >= IFNULL ? DUP : DUP2);
                if (opcode >= IFNULL) {
                    super.visitInsn(ACONST_NULL);
                }
                probe("same", "(Ljava/lang/Object;Ljava/lang/Object;II)V", arm, arm + 1);
            }
            super.visitJumpInsn(opcode, target);
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            mark();
            if (descriptor.endsWith(")Ljava/lang/Process;")) {
                call("runsUnseen", "()V");
            }
            super.visitMethodInsn(opcode, owner, name, descriptor, isInterface);
        }

        /** Frames name an object under construction by the place of its NEW, which must stay first. */
        @Override
        public void visitTypeInsn(int opcode, String type) {
            super.visitTypeInsn(opcode, type);
            mark();
        }

        @Override
        public void visitVarInsn(int opcode, int variable) {
            mark();
            super.visitVarInsn(opcode, variable);
        }

        @Override
        public void visitIntInsn(int opcode, int operand) {
            mark();
            super.visitIntInsn(opcode, operand);
        }

        @Override
        public void visitLdcInsn(Object value) {
            mark();
            super.visitLdcInsn(value);
        }

        @Override
        public void visitIincInsn(int variable, int increment) {
            mark();
            super.visitIincInsn(variable, increment);
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
            mark();
            super.visitFieldInsn(opcode, owner, name, descriptor);
        }

        @Override
        public void visitInvokeDynamicInsn(String name, String descriptor, Handle factory, Object... arguments) {
            mark();
            super.visitInvokeDynamicInsn(name, descriptor, factory, arguments);
        }
    }
}
