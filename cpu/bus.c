#include "cpu/bus.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "policy/text.h"

enum { TEXT_SIZE = 256, PATH_SIZE = 512, THIRD_GENERATION_GTS = 8 };

// Bytes a second for each lane and GT/s, after the packets' headers: 12 GB/s on 16 lanes of the third generation.
static const double LANE_RATE = 0.75e9 / 8;

// Empty if it cannot be read.
static struct sunzi_span start_of(const char *folder, const char *file, char text[TEXT_SIZE]) {
    char path[PATH_SIZE];
    const int descriptor =
        snprintf(path, sizeof path, "%s/%s", folder, file) < PATH_SIZE ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, TEXT_SIZE - 1);
    if (descriptor >= 0) close(descriptor);
    text[MAX(size, 0)] = '\0';
    return sunzi_span(text);
}

long cpu_number_in(const char *folder, const char *file, long otherwise) {
    char text[TEXT_SIZE];
    char *end;
    const long number = strtol(start_of(folder, file, text).at, &end, 10);
    return end == text ? otherwise : number;
}

// An idle link slows down, so this is the best that both ends can do. A virtual machine's bridge may claim the first
// generation, and a Grace Hopper shows one lane beside its NVLink. Neither tells the rate.
static double link_of(const char *card) {
    long speed = cpu_number_in(card, "max_link_speed", 0);
    long lanes = cpu_number_in(card, "max_link_width", 0);
    const long slot_speed = cpu_number_in(card, "../max_link_speed", 0);
    const long slot_lanes = cpu_number_in(card, "../max_link_width", lanes);
    if (slot_speed >= THIRD_GENERATION_GTS) {
        speed = MIN(speed, slot_speed);
        lanes = MIN(lanes, slot_lanes);
    }
    return lanes > 1 ? LANE_RATE * (double)(speed * lanes) : 0;
}

// The file starts with "Model: NVIDIA GeForce RTX 4060".
static void add_model(struct cpu_bus *bus, const char *card) {
    char text[TEXT_SIZE];
    struct sunzi_span rest = start_of(card, "information", text);
    struct sunzi_span name = sunzi_cut_line(&rest);
    if (!sunzi_is(sunzi_cut(&name, ':'), "Model")) return;
    name = sunzi_trim(name);
    for (int i = 0; i < bus->models; i++)
        if (sunzi_is(name, bus->names[i])) return;
    if (bus->models < CPU_MOST_MODELS)
        snprintf(bus->names[bus->models++], SUNZI_NAME_SIZE, "%.*s", (int)name.size, name.at);
}

void cpu_read_bus(struct cpu_bus *bus, const char *driver_folder, const char *pci_folder) {
    *bus = (struct cpu_bus){0};
    DIR *cards = opendir(driver_folder);
    if (!cards) return;
    for (const struct dirent *card; (card = readdir(cards));) {
        char folder[PATH_SIZE];
        if (card->d_name[0] == '.') continue;
        snprintf(folder, sizeof folder, "%s/%s", driver_folder, card->d_name);
        add_model(bus, folder);
        snprintf(folder, sizeof folder, "%s/%s", pci_folder, card->d_name);
        const double link = link_of(folder);
        if (link > 0 && (bus->link == 0 || link < bus->link)) bus->link = link;
    }
    closedir(cards);
}
