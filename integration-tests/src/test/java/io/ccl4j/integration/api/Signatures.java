package io.ccl4j.integration.api;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What code outside a type can rely on, a line for each fact. Inherited members count, so one may move to a supertype.
 */
final class Signatures {
    static final String EXTENSIBLE = "can be extended";

    private final Class<?> type;

    private Signatures(Class<?> type) {
        this.type = type;
    }

    /** Lines of the form {@code type: fact}, and none for a type that is hidden. */
    static List<String> of(Class<?> type) {
        if (!isVisible(type)) return List.of();
        return new Signatures(type)
                .facts()
                .map(fact -> type.getName() + ": " + fact.replaceAll("\\bjava\\.lang\\.(?=[A-Z])", ""))
                .distinct()
                .toList();
    }

    private Stream<String> facts() {
        return Stream.of(
                        Stream.of((kind() + " " + parameters(type.getTypeParameters())).strip()),
                        isExtensible() ? Stream.of(EXTENSIBLE) : Stream.<String>empty(),
                        supertypes(type).map(parent -> "is a " + parent.getTypeName()),
                        usable(Arrays.stream(type.getDeclaredConstructors())).map(this::constructor),
                        usable(fields()).map(Signatures::field),
                        usable(methods()).map(this::method))
                .flatMap(facts -> facts);
    }

    private String kind() {
        if (type.isAnnotation()) return "annotation";
        if (type.isInterface()) return "interface";
        if (type.isEnum()) return "enum";
        if (type.isRecord()) return "record";
        return Modifier.isAbstract(type.getModifiers()) && isExtensible() ? "abstract class" : "class";
    }

    private boolean isExtensible() {
        if (Modifier.isFinal(type.getModifiers()) || type.isSealed()) return false;
        return type.isInterface()
                || Arrays.stream(type.getDeclaredConstructors()).anyMatch(each -> isVisible(each.getModifiers()));
    }

    private static Stream<Type> supertypes(Class<?> type) {
        return lineage(type)
                .flatMap(each -> Stream.concat(
                        Stream.ofNullable(each.getGenericSuperclass()), Arrays.stream(each.getGenericInterfaces())))
                .filter(parent -> !parent.equals(Object.class) && isVisible(erasure(parent)));
    }

    private static Class<?> erasure(Type parent) {
        return (Class<?>) (parent instanceof ParameterizedType generic ? generic.getRawType() : parent);
    }

    /** The type and its supertypes, but for those of the JDK, which change with its release. */
    private static Stream<Class<?>> lineage(Class<?> type) {
        if (isOfTheJdk(type)) return Stream.empty();
        Stream<Class<?>> parents =
                Stream.concat(Stream.ofNullable(type.getSuperclass()), Arrays.stream(type.getInterfaces()));
        return Stream.concat(Stream.of(type), parents.flatMap(Signatures::lineage));
    }

    private static boolean isOfTheJdk(Class<?> type) {
        return type.getName().startsWith("java.");
    }

    private Stream<Field> fields() {
        return lineage(type).flatMap(each -> Arrays.stream(each.getDeclaredFields()));
    }

    private Stream<Method> methods() {
        Stream<Method> guarded = lineage(type)
                .flatMap(each -> Arrays.stream(each.getDeclaredMethods()))
                .filter(method -> Modifier.isProtected(method.getModifiers()));
        return Stream.concat(Arrays.stream(type.getMethods()).map(Signatures::unbridged), guarded)
                .filter(method -> !isOfTheJdk(method.getDeclaringClass()))
                .filter(Predicate.not(Signatures::overridesObject));
    }

    /** The compiler repeats the public methods of a hidden superclass as bridges, which lack the generic types. */
    private static Method unbridged(Method method) {
        if (!method.isBridge()) return method;
        return lineage(method.getDeclaringClass())
                .filter(Predicate.not(Signatures::isVisible))
                .flatMap(hidden -> Arrays.stream(hidden.getDeclaredMethods()))
                .filter(original -> !Modifier.isAbstract(original.getModifiers()) && haveOneSignature(original, method))
                .findFirst()
                .orElse(method);
    }

    private static boolean overridesObject(Method method) {
        return Arrays.stream(Object.class.getMethods()).anyMatch(original -> haveOneSignature(original, method));
    }

    private static boolean haveOneSignature(Method one, Method other) {
        return one.getName().equals(other.getName())
                && Arrays.equals(one.getParameterTypes(), other.getParameterTypes());
    }

    private <M extends Member> Stream<M> usable(Stream<M> members) {
        return members.filter(member -> !member.isSynthetic())
                .filter(member -> Modifier.isPublic(member.getModifiers())
                        || (Modifier.isProtected(member.getModifiers()) && isExtensible()));
    }

    private String constructor(Constructor<?> constructor) {
        return words(modifiers(constructor, 0), parameters(constructor.getTypeParameters()), "new" + call(constructor));
    }

    private static String field(Field field) {
        return words(modifiers(field, Modifier.FINAL), field.getGenericType().getTypeName(), field.getName());
    }

    private String method(Method method) {
        return words(
                modifiers(method, isExtensible() ? Modifier.FINAL | Modifier.ABSTRACT : 0),
                parameters(method.getTypeParameters()),
                method.getGenericReturnType().getTypeName(),
                method.getName() + call(method));
    }

    private static String modifiers(Member member, int alsoOfInterest) {
        return Modifier.toString(member.getModifiers() & (Modifier.PROTECTED | Modifier.STATIC | alsoOfInterest));
    }

    private static String call(Executable executable) {
        String arguments = names(Arrays.stream(executable.getGenericParameterTypes()), ", ");
        if (executable.isVarArgs()) arguments = arguments.replaceFirst("\\[]$", "...");
        String checked = names(
                Arrays.stream(executable.getGenericExceptionTypes())
                        .filter(thrown -> !(thrown instanceof Class<?> plain
                                && (RuntimeException.class.isAssignableFrom(plain)
                                        || Error.class.isAssignableFrom(plain)))),
                ", ");
        return "(" + arguments + ")" + (checked.isEmpty() ? "" : " throws " + checked);
    }

    private static String parameters(TypeVariable<?>[] variables) {
        if (variables.length == 0) return "";
        return Arrays.stream(variables)
                .map(variable -> variable.getName() + " extends " + names(Arrays.stream(variable.getBounds()), " & "))
                .map(variable -> variable.replace(" extends java.lang.Object", ""))
                .collect(joining(", ", "<", ">"));
    }

    private static String names(Stream<Type> types, String separator) {
        return types.map(Type::getTypeName).collect(joining(separator));
    }

    private static String words(String... words) {
        return Arrays.stream(words).filter(word -> !word.isEmpty()).collect(joining(" "));
    }

    private static boolean isVisible(Class<?> type) {
        return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getEnclosingClass)
                .allMatch(each -> isVisible(each.getModifiers()));
    }

    private static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }
}
