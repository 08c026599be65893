package sprag;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** What woven code calls. At each boundary, the probes hit since the last are credited to whoever was running. */
public final class Probes {
    /** The arm of a probe that stands for a line and not for a branch. */
    public static final int NO_ARM = -1;

    private static final Woven[] CLASSES = new Woven[1 << 18];
    private static final Map<String, String> FILES_OF_CLASSES = new HashMap<>();
    /** The fields that name each test, by JUnit's object for it. */
    private static final Map<Object, String> RUNNING = new IdentityHashMap<>();
    private static int reserved;
    private static int initialisers;
    private static volatile boolean isPartial;
    private static OutputStream report;

    private static final class Woven {
        String file;
        /** A line and an arm for each probe. */
        List<int[]> places;
        boolean[] hits;
    }

    private Probes() {}

    public static synchronized int reserve() {
        return reserved++;
    }

    public static synchronized void define(int id, String name, String file, List<int[]> places) {
        Woven woven = new Woven();
        woven.file = file;
        woven.places = places;
        woven.hits = new boolean[places.size()];
        CLASSES[id] = woven;
        FILES_OF_CLASSES.put(name, file);
        String lines = Arrays.toString(places.stream().mapToInt(place -> place[0]).toArray());
        emit("\"kind\":\"executable\",\"file\":" + quoted(file) + ",\"lines\":" + lines);
    }

    public static void hit(int id, int probe) {
        CLASSES[id].hits[probe] = true;
    }

    /** The relation is 0 for equal, 1 for less and 2 for greater. Each outcome has a probe. */
    public static void compare(int left, int right, int relation, int id, int probe) {
        boolean holds = relation == 0 ? left == right : relation == 1 ? left < right : left > right;
        hit(id, holds ? probe : probe + 1);
    }

    public static void same(Object left, Object right, int id, int probe) {
        hit(id, left == right ? probe : probe + 1);
    }

    public static void runsUnseen() {
        isPartial = true;
    }

    public static synchronized void beginInitialiser() {
        flush();
        initialisers++;
    }

    public static synchronized void endInitialiser() {
        flush();
        initialisers = Math.max(0, initialisers - 1);
    }

    /** Takes a Description of JUnit 4 or a TestDescriptor of the JUnit Platform. */
    public static void beginTest(Object test) {
        // Outside the lock: this may load classes, whose weaving takes it.
        Object source = call(test, "getSource").flatMap(found -> (Optional<?>) found).map(Object.class::cast).orElse(test);
        Optional<Object> type = call(source, "getClassName");
        Optional<Object> method = call(source, "getMethodName");
        if (type.isPresent() && method.isPresent()) {
            begin(test, type.get().toString(), method.get().toString());
        }
    }

    private static synchronized void begin(Object test, String type, String method) {
        flush();
        // One that threw never said that it had ended.
        initialisers = 0;
        StringJoiner titles = new StringJoiner(",", "[", "]");
        for (String name : type.substring(type.lastIndexOf('.') + 1).split("\\$")) {
            titles.add(quoted(name));
        }
        titles.add(quoted(method.split("[\\[(]", 2)[0]));
        RUNNING.put(test, "\"file\":" + quoted(FILES_OF_CLASSES.getOrDefault(type, "")) + ",\"titles\":" + titles);
    }

    public static synchronized void endTest(Object test) {
        isPartial |= initialisers > 0;
        initialisers = 0;
        flush();
        // JUnit 4 may describe one test by several equal objects.
        RUNNING.keySet().removeIf(test::equals);
    }

    private static Optional<Object> call(Object target, String name) {
        try {
            Method method = target.getClass().getMethod(name);
            method.trySetAccessible();
            return Optional.ofNullable(method.invoke(target));
        } catch (ReflectiveOperationException absent) {
            return Optional.empty();
        }
    }

    private static void flush() {
        Map<String, StringJoiner[]> files = new HashMap<>();
        for (int id = 0; id < Math.min(reserved, CLASSES.length); id++) {
            Woven woven = CLASSES[id];
            for (int probe = 0; woven != null && probe < woven.hits.length; probe++) {
                if (woven.hits[probe]) {
                    woven.hits[probe] = false;
                    StringJoiner[] ran = files.computeIfAbsent(woven.file, file -> new StringJoiner[] {list(), list()});
                    int[] place = woven.places.get(probe);
                    ran[0].add(Integer.toString(place[0]));
                    if (place[1] != NO_ARM) {
                        ran[1].add(Arrays.toString(place));
                    }
                }
            }
        }
        StringJoiner entries = new StringJoiner(",", "{", "}");
        files.forEach((file, ran) -> entries.add(quoted(file) + ":{\"lines\":" + ran[0] + ",\"branches\":" + ran[1] + "}"));
        String touched = ",\"touched\":{\"files\":" + entries + ",\"opened\":[],\"partial\":" + isPartial + "}";
        isPartial = false;
        List<String> subjects = new ArrayList<>();
        if (initialisers == 0) {
            RUNNING.values().forEach(test -> subjects.add("\"kind\":\"test\"," + test));
        }
        if (subjects.isEmpty() && !files.isEmpty()) {
            subjects.add(initialisers > 0 ? "\"kind\":\"import\"" : "\"kind\":\"shared\"");
        }
        subjects.forEach(subject -> emit(subject + touched));
    }

    private static StringJoiner list() {
        return new StringJoiner(",", "[", "]");
    }

    private static String quoted(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"").replace('\n', ' ').replace('\t', ' ') + '"';
    }

    private static void emit(String fields) {
        try {
            if (report == null) {
                String name = System.getenv("SPRAG_RECORDINGS") + "/" + ProcessHandle.current().pid() + ".jsonl";
                report = new FileOutputStream(name, true);
            }
            report.write(("{" + fields + "}\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
